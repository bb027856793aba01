package dev.lockstep.operation;

import java.util.List;

/**
 * What online statements leave, besides indexes. Removing most of it takes a lock that blocks the
 * application, so that lock is awaited only briefly.
 */
public final class OnlineLeftovers {
  /**
   * Begins the comment on a foreign key that was added NOT VALID, and that the sweep is to
   * validate.
   */
  public static final String UNVALIDATED = "^(lockstep_old_[0-9a-f]{16}_[0-9]+_x[0-9a-f]{12})( |$)";

  private static final ObjectType CONSTRAINT =
      new ObjectType(
          -2,
          "SELECT k.conname, "
              + briefly(
                  "pg_catalog.concat_ws(', ', k.conrelid::pg_catalog.regclass, nullif(k.confrelid, 0)::pg_catalog.regclass)",
                  "pg_catalog.format('ALTER TABLE %s DROP CONSTRAINT IF EXISTS %I', k.conrelid::pg_catalog.regclass, k.conname)")
              + """
      , c.relowner, c.relnamespace
      FROM pg_catalog.pg_constraint k JOIN pg_catalog.pg_class c ON c.oid = k.conrelid
      WHERE k.coninhcount = 0 AND k.contype IN ('c', 'f')
      """);

  /**
   * Format 2 staged columns. A saga's in one table go together with the trigger that writes them.
   */
  private static final ObjectType COLUMNS =
      new ObjectType(
          2,
          "SELECT staged.name, "
              + briefly(
                  "c.oid::pg_catalog.regclass",
                  """
          (SELECT coalesce(pg_catalog.string_agg(pg_catalog.format('DROP FUNCTION %s CASCADE; ', tgfoid::pg_catalog.regprocedure), ''), '')
            FROM pg_catalog.pg_trigger WHERE tgrelid = c.oid AND pg_catalog.starts_with(tgname, '~' || staged.prefix))
          || pg_catalog.format('ALTER TABLE %s %s', c.oid::pg_catalog.regclass, staged.drops)
          """)
              + """
      , c.relowner, c.relnamespace
      FROM pg_catalog.pg_class c JOIN (
        SELECT attrelid, pg_catalog.left(attname, -12) AS prefix, min(attname::text)::name AS name,
          pg_catalog.string_agg('DROP IF EXISTS ' || pg_catalog.quote_ident(attname), ', ') AS drops
        FROM pg_catalog.pg_attribute WHERE attname > 'lockstep_tmp_' AND attname < 'lockstep_tmp_~' GROUP BY 1, 2
      ) staged ON attrelid = c.oid WHERE c.relkind = 'r'
      """);

  /** A saga's triggers on one table go together, and before the logs that they write. */
  private static final ObjectType TRIGGERS =
      new ObjectType(
          -2,
          "SELECT staged.name, "
              + briefly("c.oid::pg_catalog.regclass", "staged.drops")
              + """
      , c.relowner, c.relnamespace
      FROM pg_catalog.pg_class c JOIN (
        SELECT tgrelid, min(tgname::text)::name AS name,
          pg_catalog.string_agg(pg_catalog.format('DROP TRIGGER IF EXISTS %I ON %s', tgname, tgrelid::pg_catalog.regclass), '; ') AS drops
        FROM pg_catalog.pg_trigger WHERE tgname > 'lockstep_tmp_' AND tgname < 'lockstep_tmp_~' GROUP BY tgrelid, pg_catalog.left(tgname, -12)
      ) staged ON tgrelid = c.oid WHERE c.relnamespace::pg_catalog.regnamespace::text !~ '^lockstep_'
      """);

  /**
   * The checks of snapshots on the tables that were swapped in. A query that is being planned fails
   * if a statistics object vanishes, so the table is locked.
   */
  static final ObjectType SNAPSHOT_CHECKS =
      new ObjectType(
          -1,
          "SELECT stxname, "
              + briefly(
                  "c.oid::pg_catalog.regclass",
                  "pg_catalog.format('LOCK TABLE ONLY %s; DROP STATISTICS IF EXISTS %s.%I', c.oid::pg_catalog.regclass, stxnamespace::pg_catalog.regnamespace, stxname)")
              + ", c.relowner, stxnamespace FROM pg_catalog.pg_statistic_ext JOIN pg_catalog.pg_class c ON c.oid = stxrelid");

  /** Workshops, shadows and old tables. */
  private static final ObjectType SCHEMAS =
      new ObjectType(
          0,
          """
      SELECT nspname, pg_catalog.format('DROP SCHEMA IF EXISTS %I CASCADE', nspname), nspowner, 0::oid FROM pg_catalog.pg_namespace
      """);

  /** Format 2 kept the place of a fill, and the function of its trigger. */
  private static final ObjectType FILL_STATE =
      new ObjectType(
          3,
          """
      SELECT relname, 'DROP TABLE IF EXISTS ' || oid::pg_catalog.regclass, relowner, relnamespace FROM pg_catalog.pg_class WHERE relkind = 'r'
      UNION ALL SELECT proname, 'DROP FUNCTION IF EXISTS ' || oid::pg_catalog.regprocedure, proowner, pronamespace FROM pg_catalog.pg_proc
      """);

  /**
   * It drops nothing but the mark. The validation cannot fail, because staging has proved the key.
   */
  private static final ObjectType VALIDATION =
      new ObjectType(
          4,
          """
      SELECT pg_catalog.substring(d.description, 'MARK')::name,
        pg_catalog.format('DO %L', pg_catalog.format('BEGIN ALTER TABLE %1$s VALIDATE CONSTRAINT %2$I; COMMENT ON CONSTRAINT %2$I ON %1$s IS %3$L; END',
          k.conrelid::pg_catalog.regclass, k.conname, pg_catalog.regexp_replace(d.description, 'MARK', ''))),
        c.relowner, c.relnamespace
      FROM pg_catalog.pg_constraint k JOIN pg_catalog.pg_class c ON c.oid = k.conrelid
      JOIN pg_catalog.pg_description d ON d.objoid = k.oid AND d.classoid = k.tableoid
      WHERE k.contype = 'f'
      """
              .replace("MARK", UNVALIDATED));

  /** A transaction can drop these. */
  public static final List<ObjectType> STAGED =
      List.of(CONSTRAINT, TRIGGERS, SCHEMAS, COLUMNS, FILL_STATE);

  static final List<ObjectType> TYPES =
      List.of(CONSTRAINT, TRIGGERS, SCHEMAS, COLUMNS, FILL_STATE, VALIDATION, SNAPSHOT_CHECKS);

  private OnlineLeftovers() {}

  /**
   * An expression for a block that runs statements. Its first lock makes autovacuum leave, and
   * keeps no client waiting.
   */
  private static String briefly(String tables, String statements) {
    return """
        pg_catalog.format('DO %L', pg_catalog.format($block$DECLARE was text := pg_catalog.current_setting('lock_timeout'); BEGIN
          BEGIN LOCK TABLE %s IN SHARE UPDATE EXCLUSIVE MODE; EXCEPTION WHEN insufficient_privilege THEN NULL; END;
          SET LOCAL lock_timeout = 250; %s; PERFORM pg_catalog.set_config('lock_timeout', was, true); END$block$,
        """
        + tables
        + ", "
        + statements
        + "))";
  }
}
