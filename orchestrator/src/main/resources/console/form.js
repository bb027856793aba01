// The fields of a submit. Each has the name that it has in the request's body.
import {el} from './dom.js';
import {linesOf} from './script.js';
import {words} from './waves.js';

const FLAGS = {dryRun: 'Dry run', hold: 'Hold for approval', online: 'Online', steps: 'In steps', urgent: 'Urgent', shared: 'Shared: not in each tenant'};
const RARE_FLAGS = {requireAll: 'Only if every node is a member', awaitReplicas: 'Wait for the standbys'};
const RARE_TEXTS = {
  canary: ['Canary nodes', 'names, or 10%'], canaryTenants: ['Canary tenants', 'names, or 1%'], leaveOutFailed: ['Leave out failed, at most', '0'], tenantBatch: ['Tenants in a batch', 'all'],
  after: ['After saga', 'an id'], resume: ['Resume chain', 'an id'], at: ['At', '2030-01-31T02:00Z'], commit: ['Commit mode', 'auto'],
  lockTimeout: ['Lock timeout', '500ms'], lockBudget: ['Lock budget', '5s'], retryFor: ['Retry for', '5m'], statementTimeout: ['Statement timeout', 'none'], replicaTimeout: ['Wait for standbys up to', '30s'],
};
const FOR_TENANTS = ['shared', 'canaryTenants', 'tenantBatch'];
const wholeNumber = text => /^\d+$/.test(text) ? Number(text) : text;
const READERS = {canary: words, canaryTenants: words, leaveOutFailed: wholeNumber, tenantBatch: wholeNumber};

export function submitFields() {
  const inputs = {};
  const input = (name, spec, attributes) => inputs[name] = el(spec, {id: name, ...attributes});
  const flags = labels => Object.entries(labels).map(([name, label]) => el('label', input(name, 'input', {type: 'checkbox'}), ` ${label}`));
  const area = (name, attributes) => input(name, 'textarea', {spellcheck: 'false', wrap: 'off', autocapitalize: 'off', ...attributes});
  const sql = area('sql', {required: '', 'aria-label': 'Script', placeholder: 'ALTER TABLE users ADD COLUMN email text;'});
  const common = el('p.row', el('label', 'Id ', input('id', 'input', {placeholder: 'random'})), flags(FLAGS));
  const rare = el('details', el('summary', 'Canaries and more options'),
    el('.fields', Object.entries(RARE_TEXTS).map(([name, [label, placeholder]]) => el('label', label, input(name, 'input', {placeholder}))), flags(RARE_FLAGS)),
    el('label', 'Undo script for the canaries', area('undo')));
  const offerTenants = offered => FOR_TENANTS.forEach(name => { inputs[name].parentNode.hidden = !offered; });
  offerTenants(false);

  return {
    nodes: [sql, common, rare],
    offerTenants,
    /** Only the fields that are set. */
    read() {
      const value = field => field.type === 'checkbox' ? field.checked : field.type === 'textarea' ? field.value.trim() && field.value : field.value.trim();
      const fields = Object.entries(inputs).map(([name, field]) => [name, value(field)]).filter(([, set]) => set);
      return Object.fromEntries(fields.map(([name, set]) => [name, READERS[name]?.(set) ?? set]));
    },
    write(body) {
      Object.entries(inputs).forEach(([name, field]) => { field[field.type === 'checkbox' ? 'checked' : 'value'] = body[name] || ''; });
      rare.open = Object.keys(inputs).some(name => body[name] && rare.contains(inputs[name]));
    },
    /** Selects a line of the script, scrolls to it, and returns its text. */
    pointAt(line) {
      const lines = linesOf(sql.value);
      const start = lines.slice(0, line - 1).reduce((sum, each) => sum + each.length + 1, 0);
      const text = lines[line - 1] ?? '';
      sql.focus();
      sql.setSelectionRange(start, start + text.length);
      sql.scrollTo(0, (line - 0.5) * Number.parseFloat(getComputedStyle(sql).lineHeight) - sql.clientHeight / 2);
      return text;
    },
  };
}
