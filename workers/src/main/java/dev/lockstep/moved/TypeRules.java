package dev.lockstep.moved;

import dev.lockstep.connection.Db;
import dev.lockstep.operation.Table;
import dev.lockstep.schemas.Action;
import dev.lockstep.sql.Expression;
import java.sql.SQLException;
import java.util.List;
import java.util.Set;

/**
 * Whether a type change of format 2 replaced its column. That followed from the schema alone, so
 * these rules must never change.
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
      SELECT FROM pg_catalog.pg_attribute a JOIN pg_catalog.pg_class c ON c.oid = a.attrelid, LATERAL (
        SELECT
        FROM pg_catalog.pg_depend d
        WHERE d.refclassid = c.tableoid AND d.refobjid = c.oid AND d.refobjsubid = a.attnum AND (d.classid, d.objid) NOT IN (
          SELECT tableoid, oid FROM pg_catalog.pg_class WHERE oid = d.objid AND relkind IN ('i', 'S')
            AND NOT EXISTS (SELECT FROM pg_catalog.pg_index WHERE indexrelid = d.objid AND indisexclusion)
          UNION ALL SELECT tableoid, oid FROM pg_catalog.pg_attrdef WHERE adrelid = c.oid AND adnum = a.attnum
          UNION ALL SELECT k.tableoid, k.oid FROM pg_catalog.pg_constraint k WHERE k.oid = d.objid AND conparentid = 0
            AND NOT EXISTS (SELECT FROM pg_catalog.pg_class WHERE oid IN (conrelid, confrelid) AND relkind = 'p')
            AND NOT EXISTS (SELECT FROM pg_catalog.pg_index WHERE indexrelid = conindid AND indisexclusion)
            AND (contype IN ('c', 'f') OR (contype IN ('p', 'u', 'n') AND convalidated AND NOT condeferrable)))
        UNION ALL SELECT WHERE a.attgenerated <> '' OR a.attinhcount > 0 OR c.reloftype <> 0
        UNION ALL SELECT
        FROM pg_catalog.pg_depend JOIN pg_catalog.pg_type t ON refclassid = t.tableoid AND refobjid IN (t.oid, t.typarray)
        JOIN pg_catalog.pg_class other ON other.oid = objid AND other.relkind IN ('r', 'p', 'm') WHERE t.oid = c.reltype AND classid = c.tableoid
        UNION ALL SELECT
          FROM pg_catalog.pg_proc WHERE prorettype = c.reltype
        UNION ALL SELECT
        FROM pg_catalog.aclexplode(a.attacl) WHERE grantor <> c.relowner
        UNION ALL SELECT
        FROM pg_catalog.pg_depend own JOIN pg_catalog.pg_depend users ON (users.refclassid, users.refobjid) = (own.classid, own.objid) AND users.deptype = 'n'
        WHERE own.refclassid = c.tableoid AND own.refobjid = c.oid AND own.refobjsubid = a.attnum AND own.classid = c.tableoid AND own.deptype = 'i'
      ) reasons WHERE a.attrelid = ? AND a.attname = ?::name
      """;

  /**
   * Its code, without comments, strings and RETURNs, has NEW or OLD but no field after it, or a
   * star on a transition table.
   */
  private static final String WHOLE_ROW_TRIGGER =
      """
      SELECT FROM pg_catalog.pg_trigger JOIN pg_catalog.pg_proc p ON p.oid = tgfoid JOIN pg_catalog.pg_language l ON l.oid = prolang,
        pg_catalog.regexp_replace(prosrc, ?, ' ', 'gi') code
      WHERE tgrelid = ? AND NOT tgisinternal AND lanname = 'plpgsql'
        AND (code ~* ? OR (coalesce(tgnewtable, tgoldtable) IS NOT NULL AND code ~* ?))
      """;

  private static final String NOT_CODE =
      "--[^\\n]*|/\\*(?:[^*]|\\*+[^*/])*\\*+/|'[^']*'|\\mreturn\\M[^;]*;|\\m(?:new|old)\\s+is\\s+(?:not\\s+)?(?:null|distinct\\s+from\\s+(?:new|old))";
  private static final String BARE_ROW = "\\m(new|old)\\M(?!\\s*\\.\\s*[\"\\w])";
  private static final String STAR = "(select|\\.|,)\\s*\\*|jsonb?";

  private static final String CONSTRAINED_DOMAIN =
      """
      WITH RECURSIVE types (id) AS (SELECT pg_catalog.to_regtype(?)::oid
        UNION ALL SELECT (SELECT nullif(typbasetype, 0) FROM pg_catalog.pg_type WHERE oid = id) FROM types WHERE id IS NOT NULL)
      SELECT FROM types WHERE (SELECT typnotnull OR typdefault IS NOT NULL FROM pg_catalog.pg_type WHERE oid = id)
        OR (SELECT true FROM pg_catalog.pg_constraint WHERE contypid = id ORDER BY contypid LIMIT 1)
      """;

  private TypeRules() {}

  /** False where ALTER TYPE changes only the catalog, or reports an error. */
  static boolean touchesRows(Db db, Table table, Action action) throws SQLException {
    return db.first(
            TYPES,
            row ->
                action.getSlow()
                    || row.getBoolean(4)
                    || !widens(
                        row.getString(1), row.getString(2), row.getString(3), action.getType()),
            table.oid(),
            action.getName(),
            action.getType())
        .orElse(false);
  }

  static boolean isReplaceable(Db db, Table table, Action action) throws SQLException {
    return !db.exists(CONSTRAINED_DOMAIN, action.getType())
        && !table.family()
        && table.kind().equals("r")
        && !db.exists(WHOLE_ROW_TRIGGER, NOT_CODE, table.oid(), BARE_ROW, STAR)
        && !db.exists(IRREPLACEABLE, table.oid(), action.getName());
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
