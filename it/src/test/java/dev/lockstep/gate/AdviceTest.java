package dev.lockstep.gate;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.hazard.Advice;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;

/**
 * Follows each piece of advice: the gate must pass the recipe, and Lockstep must apply it with the
 * intended result.
 */
@Tag("postgres")
class AdviceTest {
  /**
   * {@code outcome} is a query that is true afterwards. Files are separated by {@code ~~}, and
   * lines by {@code ~}.
   */
  private record Recipe(String hazardous, String safer, String outcome) {}

  private static final String VALID = "SELECT convalidated FROM pg_constraint WHERE conname = 'c'";
  private static final String MARK =
      "CREATE FUNCTION mark() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.b = 777; RETURN NEW; END'; CREATE TRIGGER mark BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION mark();";
  private static final String FILL = "-- lockstep: batch 10~UPDATE t SET c = a";
  private static final String TRIGGER =
      "CREATE TRIGGER c BEFORE INSERT OR UPDATE ON t FOR EACH ROW EXECUTE FUNCTION copy_a()";
  private static final String FILLED = "SELECT every(c IS NOT DISTINCT FROM a) FROM t";

  private static Recipe recipe(Advice advice) {
    return switch (advice) {
      case CONCURRENT_INDEX ->
          new Recipe(
              "CREATE INDEX c ON t (b)",
              "CREATE INDEX CONCURRENTLY c ON t (b)",
              "SELECT indisvalid FROM pg_index WHERE indexrelid = 'c'::regclass");
      case CONCURRENT_REINDEX ->
          new Recipe(
              "REINDEX INDEX t_a",
              "REINDEX INDEX CONCURRENTLY t_a",
              "SELECT 't_a'::regclass > 'm'::regclass");
      case CONCURRENT_REPACK ->
          new Recipe(
              "REPACK t",
              "REPACK (CONCURRENTLY) t",
              "SELECT pg_relation_filenode('t') > 'm'::regclass::oid");
      case KNOWN_FORM ->
          new Recipe(
              "DO $$ BEGIN EXECUTE concat('COMMENT ON TABLE t IS ', quote_literal('x')); END $$",
              "DO $$ BEGIN EXECUTE 'COMMENT ON TABLE t IS ' || quote_literal('x'); END $$",
              "SELECT obj_description('t'::regclass) = 'x'");
      case CONCURRENT_MOVE ->
          new Recipe(
              "ALTER INDEX t_a SET TABLESPACE SPACE",
              "REINDEX (TABLESPACE SPACE) INDEX CONCURRENTLY t_a",
              "SELECT reltablespace <> 0 FROM pg_class WHERE relname = 't_a'");
      case CONCURRENT_DROP ->
          new Recipe(
              "DROP INDEX t_a", "DROP INDEX CONCURRENTLY t_a", "SELECT to_regclass('t_a') IS NULL");
      case CONCURRENT_REFRESH ->
          new Recipe(
              "REFRESH MATERIALIZED VIEW m",
              "CREATE UNIQUE INDEX CONCURRENTLY ON m (id); INSERT INTO u VALUES (0); REFRESH MATERIALIZED VIEW CONCURRENTLY m",
              "SELECT count(*) = 101 FROM m");
      case PLAIN_VACUUM ->
          new Recipe(
              "VACUUM FULL t",
              "VACUUM t",
              "SELECT reltuples = 100 FROM pg_class WHERE relname = 't'");
      case BY_PARTITION ->
          new Recipe(
              "CREATE INDEX ON p (a)",
              "CREATE INDEX CONCURRENTLY c ON p1 (a);~-- lockstep: allow blocking-index~CREATE INDEX ON p (a)",
              "SELECT relispartition FROM pg_class WHERE relname = 'c'");
      case UNIQUE_INDEX_FIRST ->
          new Recipe(
              "ALTER TABLE t ADD UNIQUE (b)",
              "CREATE UNIQUE INDEX CONCURRENTLY c ON t (b); ALTER TABLE t ADD CONSTRAINT c UNIQUE USING INDEX c",
              VALID);
      case KEY_INDEX_FIRST ->
          new Recipe(
              "ALTER TABLE loose ADD PRIMARY KEY (a)",
              "ALTER TABLE loose ADD CONSTRAINT n CHECK (a IS NOT NULL) NOT VALID~~ALTER TABLE loose VALIDATE CONSTRAINT n~~CREATE UNIQUE INDEX CONCURRENTLY c ON loose (a);"
                  + " ALTER TABLE loose ALTER a SET NOT NULL; ALTER TABLE loose ADD PRIMARY KEY USING INDEX c",
              VALID);
      case VALIDATE_LATER ->
          new Recipe(
              "ALTER TABLE t ADD FOREIGN KEY (a) REFERENCES u",
              "ALTER TABLE t ADD CONSTRAINT c FOREIGN KEY (a) REFERENCES u NOT VALID~~ALTER TABLE t VALIDATE CONSTRAINT c",
              VALID);
      case PROVE_NOT_NULL ->
          new Recipe(
              "ALTER TABLE t ALTER a SET NOT NULL",
              "ALTER TABLE t ADD CONSTRAINT c CHECK (a IS NOT NULL) NOT VALID~~ALTER TABLE t VALIDATE CONSTRAINT c~~ALTER TABLE t ALTER a SET NOT NULL; ALTER TABLE t DROP CONSTRAINT c",
              "SELECT attnotnull FROM pg_attribute WHERE attrelid = 't'::regclass AND attname = 'a'");
      case CHECK_THE_COLUMNS ->
          new Recipe(
              "ALTER DOMAIN anything ADD CHECK (VALUE > 0)",
              "ALTER TABLE typed ADD CONSTRAINT c CHECK (a > 0) NOT VALID~~ALTER TABLE typed VALIDATE CONSTRAINT c",
              VALID);
      case PROVE_BOUNDS ->
          new Recipe(
              "ALTER TABLE p ATTACH PARTITION loose FOR VALUES FROM (1000) TO (2000)",
              "ALTER TABLE loose ADD CONSTRAINT c CHECK (k IS NOT NULL AND k >= 1000 AND k < 2000) NOT VALID~~ALTER TABLE loose VALIDATE CONSTRAINT c"
                  + "~~ALTER TABLE p ATTACH PARTITION loose FOR VALUES FROM (1000) TO (2000)",
              "SELECT count(*) = 200 FROM p");
      case PROVE_DEFAULT ->
          new Recipe(
              "CREATE TABLE d2 PARTITION OF d FOR VALUES FROM (1000) TO (2000)",
              "ALTER TABLE d_rest ADD CONSTRAINT c CHECK (k < 1000 OR k >= 2000) NOT VALID~~ALTER TABLE d_rest VALIDATE CONSTRAINT c"
                  + "~~CREATE TABLE d2 PARTITION OF d FOR VALUES FROM (1000) TO (2000)",
              "SELECT relispartition FROM pg_class WHERE relname = 'd2'");
      case LATER_SAGA ->
          new Recipe(
              "ALTER TABLE t ADD c int; INSERT INTO bare SELECT -id, -id FROM t",
              "ALTER TABLE t ADD c int~~INSERT INTO bare SELECT -id, -id FROM t",
              "SELECT count(*) = 200 FROM bare");
      case NEW_COLUMN ->
          new Recipe(
              "ALTER TABLE t ALTER a TYPE bigint",
              "ALTER TABLE t ADD c bigint; " + TRIGGER + "~~" + FILL,
              FILLED);
      case FILL_LATER ->
          new Recipe(
              "ALTER TABLE t ADD c int DEFAULT ticket()",
              "ALTER TABLE t ADD c int; ALTER TABLE t ALTER c SET DEFAULT ticket()~~"
                  + FILL.replace("= a", "= DEFAULT"),
              "SELECT every(c IS NOT NULL) FROM t");
      case TRIGGER_INSTEAD ->
          new Recipe(
              "ALTER TABLE t ADD c int GENERATED ALWAYS AS (a) STORED",
              "ALTER TABLE t ADD c int; " + TRIGGER + "~~" + FILL,
              FILLED);
      case GIVE_DEFAULT ->
          new Recipe(
              "ALTER TABLE t ADD c int NOT NULL",
              "ALTER TABLE t ADD c int NOT NULL DEFAULT 0",
              "SELECT every(c = 0) FROM t");
      case BATCHES ->
          new Recipe(
              "UPDATE t SET a = 1",
              FILL.replace("c = a", "a = 1"),
              "SELECT every(a = 1) AND count(DISTINCT xmin::text) >= 10 FROM t");
      case FIRE_IN_BATCHES ->
          new Recipe(
              MARK + "~~UPDATE t SET a = 1",
              MARK + "~~-- lockstep: batch~UPDATE t SET a = 1",
              "SELECT every(b = 777) FROM t");
      case PLAIN_WRITE ->
          new Recipe(
              "UPDATE t SET a = other.b FROM t other WHERE other.id = t.id - 1",
              "CREATE TABLE c AS SELECT id, b FROM t;~-- lockstep: batch~UPDATE t SET a = c.b FROM c WHERE c.id = t.id - 1",
              "SELECT every(a = greatest(1, id - 1)) FROM t");
      case QUIET_TIME ->
          allowed(
              "blocking-index",
              "ALTER TABLE t ADD CONSTRAINT c EXCLUDE USING gist (r WITH &&)",
              VALID);
      case ALONE ->
          allowed(
              "blocking-drop", "ALTER TABLE p DETACH PARTITION p1", "SELECT count(*) = 0 FROM p");
      case CONFIRM -> allowed("data-loss", "TRUNCATE bare", "SELECT count(*) = 0 FROM bare");
      case CLIENTS_FIRST ->
          allowed("breaks-clients", "DROP VIEW v", "SELECT to_regclass('v') IS NULL");
      case BOTH_NAMES ->
          new Recipe(
              "ALTER TABLE bare RENAME TO c",
              "CREATE VIEW c AS TABLE bare; INSERT INTO c VALUES (0, 0)",
              "SELECT count(*) = 101 FROM bare");
      case LITERAL ->
          new Recipe(
              "INSERT INTO bare VALUES (0, extract(year FROM now()))",
              "INSERT INTO bare VALUES (0, 2030)",
              "SELECT b = 2030 FROM bare WHERE a = 0");
      case VERIFIER ->
          new Recipe(
              "CREATE ROLE advised PASSWORD 'secret'",
              "CREATE ROLE advised PASSWORD 'SCRAM-SHA-256$4096:c2FsdA==$"
                  + "A".repeat(43)
                  + "=:"
                  + "A".repeat(43)
                  + "='",
              "SELECT rolpassword LIKE '%:c2FsdA==$%' FROM pg_authid WHERE rolname = 'advised'");
    };
  }

  private static Recipe allowed(String type, String sql, String outcome) {
    return new Recipe(sql, "-- lockstep: allow " + type + "~" + sql, outcome);
  }

  @ParameterizedTest
  @org.junit.jupiter.params.provider.EnumSource
  void passesTheGateAndRuns(Advice advice) {
    Recipe recipe = recipe(advice);
    assertThat(
            Cli.run("plan", "--json", "--from", "2", Sample.before(recipe.hazardous()))
                .json()
                .path("hazards")
                .findValuesAsText("safer"))
        .containsExactly(advice.text());
    if (advice == Advice.CONCURRENT_REPACK && Database.oracle().major() < 19) {
      return;
    }
    try (Fleet fleet = Fleet.on(0)) {
      String files =
          recipe.safer().contains("SPACE SPACE")
              ? recipe.safer().replace("SPACE SPACE", "SPACE " + Sample.tablespace(fleet.node(0)))
              : recipe.safer();
      String folder = Sample.before(files);

      Cli gate = Cli.run("plan", "--fail-on", "any", "--from", "2", folder);
      assertThat(gate.exit()).as(gate.toString()).isZero();
      Cli applied = fleet.run("migrate", folder);
      assertThat(applied.exit() + applied.json().path("warnings").toString())
          .as(applied.toString())
          .matches(advice == Advice.VERIFIER ? "0.*the ledgers do not keep it.*" : "0\\[]");
      assertThat(fleet.node(0).query(recipe.outcome())).containsExactly("t");
    }
  }
}
