package dev.lockstep.online;

import dev.lockstep.connection.Db;
import dev.lockstep.schemas.Action;
import dev.lockstep.sql.Expression;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * Whether a type change replaces its column, which moves it to the end of the table. That must be
 * the same on every node, so it follows from the schema alone, never from a table's size or a
 * node's settings.
 */
final class TypeRules {
  /** Types whose values stay as they are when the first modifier grows or goes. */
  private static final Set<String> WIDENING =
      Set.of("varchar", "text", "varbit", "numeric", "timestamp", "timestamptz", "time", "timetz");

  /** The last column says whether ALTER TYPE would scan or build anyway. */
  private static final String TYPES =
      """
      SELECT old.typname, pg_catalog.format_type(a.atttypid, a.atttypmod), new.typname, a.attcollation <> old.typcollation OR EXISTS (
          SELECT FROM pg_catalog.pg_index JOIN pg_catalog.pg_class ON oid = indexrelid
          WHERE indrelid = a.attrelid AND relkind = 'I' AND a.attnum = ANY (indkey::smallint[])) OR EXISTS (
          SELECT FROM pg_catalog.pg_depend d
          LEFT JOIN pg_catalog.pg_constraint k ON (k.tableoid, k.oid) = (d.classid, d.objid)
          LEFT JOIN pg_catalog.pg_index i ON d.classid = d.refclassid AND i.indexrelid = d.objid
          WHERE d.refclassid = 'pg_catalog.pg_class'::pg_catalog.regclass AND d.refobjid = a.attrelid AND d.refobjsubid = a.attnum
            AND ((k.contype = 'c' AND k.convalidated) OR i.indexprs IS NOT NULL OR i.indpred IS NOT NULL)
            AND coalesce(k.conname, i.indexrelid::pg_catalog.regclass::text) !~ 'lockstep_(tmp|old)_')
      FROM pg_catalog.pg_attribute a JOIN pg_catalog.pg_type old ON old.oid = a.atttypid, pg_catalog.pg_type new
      WHERE a.attrelid = ? AND a.attname = ?::name AND new.oid = pg_catalog.to_regtype(?)
      """;

  /** What only ALTER TYPE itself can carry over, or what it refuses too. */
  private static final String IRREPLACEABLE =
      """
      SELECT reason FROM pg_catalog.pg_attribute a JOIN pg_catalog.pg_class c ON c.oid = a.attrelid, LATERAL (
        SELECT pg_catalog.format('%s depends on the column %I', coalesce(
            (SELECT pg_catalog.pg_describe_object(c.tableoid, ev_class, 0) FROM pg_catalog.pg_rewrite r WHERE (r.tableoid, r.oid) = (d.classid, d.objid) AND rulename = '_RETURN'),
            pg_catalog.pg_describe_object(d.classid, d.objid, d.objsubid)), a.attname)
        FROM pg_catalog.pg_depend d
        WHERE d.refclassid = c.tableoid AND d.refobjid = c.oid AND d.refobjsubid = a.attnum AND (d.classid, d.objid) NOT IN (
          SELECT tableoid, oid FROM pg_catalog.pg_class WHERE oid = d.objid AND relkind IN ('i', 'S')
            AND NOT EXISTS (SELECT FROM pg_catalog.pg_index WHERE indexrelid = d.objid AND indisexclusion)
          UNION ALL SELECT tableoid, oid FROM pg_catalog.pg_attrdef WHERE adrelid = c.oid AND adnum = a.attnum
          UNION ALL SELECT k.tableoid, k.oid FROM pg_catalog.pg_constraint k WHERE k.oid = d.objid AND conparentid = 0
            AND NOT EXISTS (SELECT FROM pg_catalog.pg_class WHERE oid IN (conrelid, confrelid) AND relkind = 'p')
            AND NOT EXISTS (SELECT FROM pg_catalog.pg_index WHERE indexrelid = conindid AND indisexclusion)
            AND (contype IN ('c', 'f') OR (contype IN ('p', 'u', 'n') AND convalidated AND NOT condeferrable)))
        UNION ALL SELECT pg_catalog.format('the column %I is generated or inherited', a.attname) WHERE a.attgenerated <> '' OR a.attinhcount > 0 OR c.reloftype <> 0
        UNION ALL SELECT pg_catalog.format('%s has the type of its rows', pg_catalog.pg_describe_object(classid, objid, objsubid))
        FROM pg_catalog.pg_depend JOIN pg_catalog.pg_type t ON refclassid = t.tableoid AND refobjid IN (t.oid, t.typarray)
        JOIN pg_catalog.pg_class other ON other.oid = objid AND other.relkind IN ('r', 'p', 'm') WHERE t.oid = c.reltype AND classid = c.tableoid
        UNION ALL SELECT pg_catalog.format('the function %I returns its rows, and may list their columns in order', proname)
          FROM pg_catalog.pg_proc WHERE prorettype = c.reltype
        UNION ALL SELECT pg_catalog.format('a role other than the owner has granted a right on the column %I', a.attname)
        FROM pg_catalog.aclexplode(a.attacl) WHERE grantor <> c.relowner
        UNION ALL SELECT pg_catalog.format('%s depends on its identity sequence', pg_catalog.pg_describe_object(users.classid, users.objid, users.objsubid))
        FROM pg_catalog.pg_depend own JOIN pg_catalog.pg_depend users ON (users.refclassid, users.refobjid) = (own.classid, own.objid) AND users.deptype = 'n'
        WHERE own.refclassid = c.tableoid AND own.refobjid = c.oid AND own.refobjsubid = a.attnum AND own.classid = c.tableoid AND own.deptype = 'i'
      ) reasons (reason) WHERE a.attrelid = ? AND a.attname = ?::name ORDER BY 1
      """;

  private TypeRules() {}

  /** False where ALTER TYPE changes only the catalog, or reports an error. */
  static boolean touchesRows(Db db, Place place) throws SQLException {
    Action action = place.action();
    return db.first(
            TYPES,
            row ->
                action.getSlow()
                    || row.getBoolean(4)
                    || !widens(
                        row.getString(1), row.getString(2), row.getString(3), action.getType()),
            place.table().oid(),
            action.getName(),
            action.getType())
        .orElse(false);
  }

  /** Why no node replaces the column. */
  static Optional<String> irreplaceable(Db db, Place place) throws SQLException {
    if (ColumnObstacles.isConstrainedDomain(db, place.action().getType())) {
      return Optional.of("the new type is a domain with a constraint or a default");
    }
    Optional<String> family = place.ifInFamily("a type change");
    Optional<String> first =
        family.isPresent() ? family : ColumnObstacles.wholeRowTrigger(db, place.table());
    return first.isPresent()
        ? first
        : db.first(
            IRREPLACEABLE, row -> row.getString(1), place.table().oid(), place.action().getName());
  }

  private static boolean widens(String oldName, String oldType, String newName, String newType) {
    List<Long> from = Expression.of(oldType).modifiers();
    List<Long> to = Expression.of(newType).modifiers();
    boolean hadLimit = !from.isEmpty();
    boolean hasLimit = !to.isEmpty();
    boolean texts = Set.of("varchar", "text").containsAll(List.of(oldName, newName));
    if (!oldName.equals(newName) && !texts) {
      return false;
    }
    if (!WIDENING.contains(newName)) {
      return !hadLimit && !hasLimit && !Set.of("interval", "bpchar", "bit").contains(newName);
    }
    return !hasLimit || (hadLimit && to.get(0) >= from.get(0) && scale(from) == scale(to));
  }

  private static long scale(List<Long> modifiers) {
    return modifiers.size() < 2 ? 0 : modifiers.get(1);
  }
}
