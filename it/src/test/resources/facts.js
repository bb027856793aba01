// What a statement does, from the tree of PostgreSQL's parser, in the words that StatementFacts uses for Lockstep's records.
const strings = (list = []) => list.map((item) => item.String?.sval).join('.');
const relation = (name) => [name.catalogname, name.schemaname, name.relname].filter(Boolean).join('.');
const each = (list, type) => (list ?? []).map((item) => item[type]).filter(Boolean);

const KINDS = {
  MATVIEW: 'materialized view', TABCONSTRAINT: 'constraint', DOMCONSTRAINT: 'constraint', STATISTIC_EXT: 'statistics', OPCLASS: 'operator class',
  OPFAMILY: 'operator family', TSCONFIGURATION: 'text search configuration', TSDICTIONARY: 'text search dictionary', TSPARSER: 'text search parser',
  TSTEMPLATE: 'text search template', FDW: 'foreign data wrapper', FOREIGN_SERVER: 'server', LARGEOBJECT: 'large object', PARAMETER_ACL: 'parameter',
};
const kind = (type) => KINDS[type.slice(7)] ?? type.slice(7).toLowerCase().replaceAll('_', ' ');

/** Kinds that SQL names by more than a word are compared by kind alone. */
const thing = (type, name) => /^(cast|operator|transform|large object|user mapping|parameter)$/.test(type) ? type : `${type} ${name}`;
function object(type, node) {
  const parts = node.List?.items ?? node.TypeName?.names ?? node.ObjectWithArgs?.objname ?? [node];
  if (type === 'OBJECT_DOMCONSTRAINT') return thing('constraint', `${strings(parts[0].TypeName.names)}.${parts[1].String.sval}`);
  return thing(kind(type), strings(/OPCLASS|OPFAMILY/.test(type) ? parts.slice(1) : parts));
}
const subject = (type, node) => node.relation ? thing(kind(type), relation(node.relation) + (node.object ? '.' + strings(node.object.List.items) : '')) : object(type, node.object);

const CONSTRAINTS = { NOTNULL: 'not null', CHECK: 'check', UNIQUE: 'unique', PRIMARY: 'primary key', FOREIGN: 'foreign key', EXCLUSION: 'exclude' };
function constraint(node, column, attributes = []) {
  const type = CONSTRAINTS[node.contype.slice(7)];
  const has = (attribute) => attributes.includes('CONSTR_ATTR_' + attribute);
  const deferred = node.initdeferred || has('DEFERRED');
  return [type, node.conname, column ?? strings(node.keys ?? node.fk_attrs), node.pktable && relation(node.pktable), strings(node.pk_attrs), node.indexname,
    deferred ? 'deferred' : (node.deferrable || has('DEFERRABLE')) && 'deferrable', (node.skip_validation || has('NOT_ENFORCED')) && 'not valid'].filter(Boolean).join(' ');
}
function column(node) {
  const all = each(node.constraints, 'Constraint');
  const source = all.map((one) => ({ CONSTR_DEFAULT: 'default', CONSTR_IDENTITY: 'sequence', CONSTR_GENERATED: one.generated_kind === 's' ? 'stored' : 'virtual' })[one.contype]).find(Boolean)
    ?? (/^(pg_catalog\.)?((small|big)?serial|serial[248])$/.test(strings(node.typeName?.names)) ? 'sequence' : 'nothing');
  return [`column ${node.colname} ${source}`, ...all.flatMap((one, at) => {
    const after = all.slice(at + 1).map((next) => next.contype);
    const end = after.findIndex((type) => !type.startsWith('CONSTR_ATTR'));
    return CONSTRAINTS[one.contype.slice(7)] ? [constraint(one, node.colname, end < 0 ? after : after.slice(0, end))] : [];
  })];
}
function clause({ subtype, name, num, def }, table) {
  switch (subtype.slice(3)) {
    case 'AddColumn': return column(def.ColumnDef);
    case 'AddConstraint': return [constraint(def.Constraint)];
    case 'DropColumn': case 'DropConstraint': case 'SetNotNull': case 'DropNotNull': case 'SetExpression': case 'SetStatistics': return [`${subtype.slice(3)} ${name ?? num}`];
    case 'AlterColumnType': return [`ChangeType ${name}${def.ColumnDef.raw_default ? ' using' : ''}`];
    case 'ColumnDefault': return [`SetDefault ${name}`];
    case 'ValidateConstraint': return [`Validate ${name}`];
    case 'AlterConstraint': return [def.ATAlterConstraint.alterEnforceability && def.ATAlterConstraint.is_enforced ? `Validate ${def.ATAlterConstraint.conname}` : 'Configure'];
    case 'AttachPartition': return ['Attach', `changes ${table} ${relation(def.PartitionCmd.name)}`];
    case 'DetachPartition': case 'DetachPartitionFinalize': return ['Detach', `changes ${table} ${relation(def.PartitionCmd.name)}`];
    case 'AddInherit': case 'DropInherit': return ['Inherit', `changes ${table} ${relation(def.RangeVar)}`];
    case 'SetTableSpace': case 'SetLogged': case 'SetUnLogged': case 'SetAccessMethod': return ['Move'];
    default: return ['Configure'];
  }
}

/** Lockstep may take other words for calls too, which is safe, so calls are marked as facts that it must at least have. */
function query(root) {
  const facts = [];
  const sources = [];
  const defined = new Set();
  (function walk(node) {
    for (const [type, child] of Object.entries(node)) {
      if (typeof child !== 'object' || child === null || type === 'lockingClause' || type === 'intoClause' || type === 'into') continue;
      if (/^(Insert|Update|Delete|Merge)Stmt$/.test(type)) {
        const filtered = /Update|Delete/.test(type) && child.whereClause ? ' where' : '';
        facts.push(`writes ${relation(child.relation)}`, `${type.slice(0, -4).toLowerCase()} ${relation(child.relation)}${filtered}`);
      } else if (type === 'RangeVar') sources.push(relation(child));
      else if (type === 'CommonTableExpr') defined.add(child.ctename);
      else if ((type === 'FuncCall' || type === 'funccall') && child.funcformat === 'COERCE_EXPLICIT_CALL' && child.funcname[0].String.sval !== 'pg_catalog') {
        facts.push(`+calls ${strings(child.funcname.slice(-2))}`);
      }
      walk(child);
    }
  })(root);
  return [...facts, ...sources.filter((source) => !defined.has(source)).map((source) => `reads ${source}`)];
}

const creates = (type, name, replaces) => [`${replaces ? 'changes' : 'creates'} ${thing(type, name)}`];
const changes = (type, name) => creates(type, name, true);
const flags = (named) => Object.keys(named).filter((flag) => named[flag]);
const temporary = (name) => name.relpersistence === 't' || name.schemaname === 'pg_temp';
const role = (spec) => spec?.rolename ?? spec?.roletype.slice(9).toLowerCase() ?? 'all';
const isOn = (options, name) => each(options, 'DefElem').some((option) => option.defname === name && !/false|off|"ival":0|Integer":{}/.test(JSON.stringify(option.arg ?? '')));
const into = (type, { rel }, ifNotExists) => [...creates(type, relation(rel)), ...flags({ temporary: temporary(rel), ifNotExists })];
const firstSelect = (select) => select.larg ? firstSelect(select.larg) : select;

function table(node, type) {
  const parents = each(node.inhRelations, 'RangeVar');
  return [...into(type, { rel: node.relation }, node.if_not_exists), ...flags({ partitioned: node.partspec, partition: node.partbound }),
    ...parents.flatMap((parent) => changes('table', relation(parent))),
    ...each(node.tableElts, 'TableLikeClause').map((like) => `like ${relation(like.relation)}`), ...(node.ofTypename ? [`like ${strings(node.ofTypename.names)}`] : []),
    ...each(node.tableElts, 'ColumnDef').flatMap(column), ...each(node.tableElts, 'Constraint').map((one) => constraint(one))];
}
function rename(node) {
  const type = kind(node.renameType);
  const table = node.relation && relation(node.relation);
  if (/COLUMN|ATTRIBUTE/.test(node.renameType)) return [...changes(kind(node.relationType), table), `renames ${node.subname} ${node.newname}`];
  if (node.renameType === 'OBJECT_TABCONSTRAINT') return [...changes('table', table), `renames ${node.subname} ${node.newname}`];
  if (node.renameType === 'OBJECT_DOMCONSTRAINT') return [...changes('domain', strings(node.object.List.items)), `renames ${node.subname} ${node.newname}`];
  const old = table ? thing(type, node.subname ? `${table}.${node.subname}` : table) : node.object ? object(node.renameType, node.object) : thing(type, node.subname);
  return [`changes ${old}`, `renames ${node.newname}`];
}

const READERS = {
  CreateStmt: (node) => table(node, 'table'),
  CreateForeignTableStmt: (node) => table(node.base, 'foreign table'),
  CreateTableAsStmt: (node) => [...into(kind(node.objtype), node.into, node.if_not_exists), ...query(node.query)],
  SelectStmt: (node) => [...query({ SelectStmt: node }), ...(firstSelect(node).intoClause ? into('table', firstSelect(node).intoClause) : [])],
  ViewStmt: (node) => [...creates('view', relation(node.view), node.replace), ...flags({ temporary: temporary(node.view) })],
  IndexStmt: (node) => [`index ${node.idxname ?? ''} on ${relation(node.relation)} (${each(node.indexParams, 'IndexElem').map((key) => key.name ?? '')})`,
    ...flags({ unique: node.unique, concurrently: node.concurrent, ifNotExists: node.if_not_exists, partial: node.whereClause, only: !node.relation.inh })],
  AlterTableStmt: (node) => [...changes(kind(node.objtype), relation(node.relation)),
    ...(node.objtype === 'OBJECT_SEQUENCE' ? [] : each(node.cmds, 'AlterTableCmd').flatMap((one) => clause(one, kind(node.objtype))))],
  DropStmt: (node) => [...node.objects.map((one) => `drops ${object(node.removeType, one)}`), ...flags({ cascade: node.behavior === 'DROP_CASCADE', concurrently: node.concurrent, ifExists: node.missing_ok })],
  DropRoleStmt: (node) => [...each(node.roles, 'RoleSpec').map((one) => `drops role ${role(one)}`), ...flags({ ifExists: node.missing_ok })],
  DropdbStmt: (node) => [`drops database ${node.dbname}`, ...flags({ ifExists: node.missing_ok })],
  DropTableSpaceStmt: (node) => [`drops tablespace ${node.tablespacename}`, ...flags({ ifExists: node.missing_ok })],
  RenameStmt: rename,
  AlterObjectSchemaStmt: (node) => [`changes ${subject(node.objectType, node)}`, `moves to ${node.newschema}`],
  AlterOwnerStmt: (node) => [`changes ${subject(node.objectType, node)}`],
  CommentStmt: (node) => [`changes ${object(node.objtype, node.object)}`],
  SecLabelStmt: (node) => [`changes ${object(node.objtype, node.object)}`],
  GrantStmt: (node) => node.objects.map((one) => `changes ${node.targtype === 'ACL_TARGET_ALL_IN_SCHEMA' ? object('OBJECT_SCHEMA', one)
    : one.RangeVar ? thing(kind(node.objtype), relation(one.RangeVar)) : object(node.objtype, one)}`),
  GrantRoleStmt: (node) => each(node.granted_roles, 'AccessPriv').flatMap((one) => changes('role', one.priv_name)),
  CreateFunctionStmt: (node) => [...creates(node.is_procedure ? 'procedure' : 'function', strings(node.funcname), node.replace),
    `arguments ${each(node.parameters, 'FunctionParameter').filter((one) => one.mode !== 'FUNC_PARAM_TABLE').length}`,
    ...flags({ volatile: !/"sval":"(stable|immutable)"/.test(JSON.stringify(each(node.options, 'DefElem').filter((one) => one.defname === 'volatility'))) })],
  AlterFunctionStmt: (node) => changes(kind(node.objtype), strings(node.func.objname)),
  CreateTrigStmt: (node) => creates('trigger', `${relation(node.relation)}.${node.trigname}`, node.replace),
  CreatePolicyStmt: (node) => creates('policy', `${relation(node.table)}.${node.policy_name}`),
  AlterPolicyStmt: (node) => changes('policy', `${relation(node.table)}.${node.policy_name}`),
  RuleStmt: (node) => creates('rule', `${relation(node.relation)}.${node.rulename}`, node.replace),
  CreateEnumStmt: (node) => creates('type', strings(node.typeName)),
  CreateRangeStmt: (node) => creates('type', strings(node.typeName)),
  CompositeTypeStmt: (node) => creates('type', relation(node.typevar)),
  AlterEnumStmt: (node) => [...changes('type', strings(node.typeName)), node.oldVal === undefined ? `adds value ${node.newVal}` : `renames ${node.oldVal} ${node.newVal}`],
  CreateDomainStmt: (node) => creates('domain', strings(node.domainname)),
  AlterDomainStmt: (node) => changes('domain', strings(node.typeName)),
  CreateSeqStmt: (node) => creates('sequence', relation(node.sequence)),
  AlterSeqStmt: (node) => changes('sequence', relation(node.sequence)),
  DefineStmt: (node) => creates(kind(node.kind), strings(node.defnames), node.replace),
  CreateCastStmt: () => creates('cast'),
  CreateOpClassStmt: (node) => creates('operator class', strings(node.opclassname)),
  CreateOpFamilyStmt: (node) => creates('operator family', strings(node.opfamilyname)),
  AlterOpFamilyStmt: (node) => changes('operator family', strings(node.opfamilyname)),
  AlterOperatorStmt: () => changes('operator'),
  AlterTypeStmt: (node) => changes('type', strings(node.typeName)),
  CreateSchemaStmt: (node) => creates('schema', node.schemaname ?? role(node.authrole)),
  CreateExtensionStmt: (node) => creates('extension', node.extname),
  CreateRoleStmt: (node) => creates('role', node.role),
  AlterRoleStmt: (node) => changes('role', role(node.role)),
  AlterRoleSetStmt: (node) => changes('role', role(node.role)),
  CreatedbStmt: (node) => creates('database', node.dbname),
  AlterDatabaseSetStmt: (node) => changes('database', node.dbname),
  CreatePublicationStmt: (node) => creates('publication', node.pubname),
  AlterPublicationStmt: (node) => changes('publication', node.pubname),
  TruncateStmt: (node) => [...each(node.relations, 'RangeVar').map((one) => `writes ${relation(one)}`), ...flags({ cascade: node.behavior === 'DROP_CASCADE' })],
  CopyStmt: (node) => node.query ? query(node.query) : node.is_from ? [`writes ${relation(node.relation)}`] : [],
  RefreshMatViewStmt: (node) => [`writes ${relation(node.relation)}`, ...flags({ concurrently: node.concurrent })],
  LockStmt: (node) => each(node.relations, 'RangeVar').map((one) => `locks ${relation(one)} ${Math.max(node.mode, 2)}`),
  VacuumStmt: (node) => [...each(node.rels, 'VacuumRelation').map((one) => `maintains ${relation(one.relation)}`), ...flags({ rewrites: isOn(node.options, 'full') })],
  ClusterStmt: (node) => [...(node.relation ? [`maintains ${relation(node.relation)}`] : []), 'rewrites'],
  ReindexStmt: (node) => [...(node.relation || node.name ? [`maintains ${node.name ?? relation(node.relation)}`] : []), ...flags({ concurrently: isOn(node.params, 'concurrently') })],
  VariableSetStmt: (node) => node.kind === 'VAR_SET_MULTI' || node.name === 'xmloption' ? null : [`sets ${(node.name ?? 'all').toLowerCase()}`, ...flags({ local: node.is_local })],
  TransactionStmt: (node) => [{
    BEGIN: 'Begin', START: 'Begin', COMMIT: 'Commit', ROLLBACK: 'Rollback', SAVEPOINT: 'Savepoint', RELEASE: 'Release', ROLLBACK_TO: 'RollbackTo',
  }[node.kind.slice(11)] ?? 'TwoPhase'],
  ...Object.fromEntries(['InsertStmt', 'UpdateStmt', 'DeleteStmt', 'MergeStmt', 'CallStmt'].map((type) => [type, (node) => query({ [type]: node })])),
};

/** Null for a kind of statement of which it is only checked that Lockstep knows it. */
exports.factsOf = (statement) => {
  const [[type, node]] = Object.entries(statement);
  return READERS[type]?.(node) ?? null;
};
