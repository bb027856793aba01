package dev.lockstep.online;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.ScriptFiles;
import dev.lockstep.harness.Unchecked;
import dev.lockstep.harness.Wait;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Whatever has happened to a copy or its table, no wrong one is swapped in. */
@Tag("postgres")
@Tag("long")
class WrongCopyTest {
  private static final String WIDEN = "ALTER TABLE u ALTER n TYPE bigint USING gated(n)";
  private static final String ROWS =
      "SELECT concat_ws(' ', count(*), sum(n), pg_typeof(min(n))) FROM u";

  @AutoClose private final Fleet fleet = Fleet.on(0);
  private final Database node = fleet.node(0);

  WrongCopyTest() {
    node.byHand(
        "CREATE TABLE u (id int PRIMARY KEY, n int) WITH (fillfactor = 10)",
        "INSERT INTO u SELECT g, g FROM generate_series(1, 2000) g",
        "CREATE FUNCTION gated(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN IF n = 1000 THEN PERFORM pg_advisory_xact_lock_shared(7); END IF; RETURN n; END'");
  }

  @Test
  void aSkippedRangeAbortsTheSaga() throws SQLException {
    String id =
        whileCopying(
            () -> {
              node.execute(
                  "UPDATE "
                      + Shop.workshop(node)
                      + ".steps SET next_page = next_page + 3 WHERE kind = 'COPY'");
              node.query(
                  "SELECT pg_terminate_backend(pid, 9000) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'lockstep'");
            });
    Cli aborted = fleet.await(id).assertAborted("55000", 2);
    assertThat(aborted.at("/error/detail"))
        .matches("The table has 2000 rows, and the copy has 19\\d\\d.");
    assertThat(node.query(ROWS)).containsExactly("2000 2001000 integer");
  }

  @Test
  void aDroppedLogEntryAbortsTheSaga() throws SQLException {
    String id =
        whileCopying(
            () ->
                node.execute(
                    "UPDATE u SET n = 0 WHERE id = 1; DELETE FROM " + Shop.log(node, "u")));
    assertThat(fleet.await(id).assertAborted().at("/error/message"))
        .contains("the copy of u differs from the table");
    assertThat(node.query(ROWS)).containsExactly("2000 2000999 integer");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "UPDATE u SET n = 0 WHERE id = 1; DELETE FROM LOG",
        "UPDATE u SET n = 0 WHERE id = 1; TRUNCATE LOG",
        "UPDATE SHADOW SET n = 0 WHERE id = 1"
      })
  void soDoesTamperingAfterTheProof(String tampering) {
    String id = Shop.hold(fleet, WIDEN);
    node.execute(
        tampering.replace("LOG", Shop.log(node, "u")).replace("SHADOW", Shop.shadow(node, "u")));
    assertThat(Shop.approve(fleet, id).assertAborted().at("/error/message"))
        .contains("differs from the table");
  }

  @Test
  void aDependentThatTheSwapCannotMakeAgainAbortsTheSaga() {
    String id = Shop.hold(fleet, WIDEN);
    node.byHand("CREATE MATERIALIZED VIEW m AS SELECT id FROM u");
    assertThat(Shop.approve(fleet, id).assertAborted().at("/error/message"))
        .contains("materialized view m depends on it");
    assertThat(node.query("SELECT count(*) FROM m")).containsExactly("2000");
  }

  /** No list of obstacles looks at what depends on an index. */
  @Test
  void aForgottenDependentAbortsTheSaga() {
    String id = Shop.hold(fleet, WIDEN);
    node.byHand("CREATE TABLE sizes (name regclass DEFAULT 'u_pkey')");
    assertThat(Shop.approve(fleet, id).assertAborted().at("/error/message"))
        .contains("column name of table public.sizes depends on index");
    assertThat(node.query("INSERT INTO sizes DEFAULT VALUES RETURNING name"))
        .containsExactly("u_pkey");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "TRUNCATE u; INSERT INTO u VALUES (1, 1)",
        "VACUUM FULL u",
        "ALTER TABLE u DISABLE TRIGGER USER; UPDATE u SET n = 0; ALTER TABLE u ENABLE TRIGGER USER",
        "ALTER TABLE u ADD more int DEFAULT 5",
        "ALTER TABLE u RENAME id TO key; INSERT INTO u VALUES (0, 0)",
        "CREATE INDEX ON u (n)",
        "ALTER TABLE u SET (fillfactor = 90)",
        "CREATE VIEW v AS SELECT id FROM u; GRANT SELECT ON u TO PUBLIC; COMMENT ON TABLE u IS 'new'",
        "CREATE OR REPLACE FUNCTION gated(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN -n; END'"
      })
  void aChangeByHandWhileItIsHeldIsNotLost(String change) {
    Database oracle = Database.oracle();
    node.dumpInto(oracle, false);
    String id = Shop.hold(fleet, WIDEN);
    List.of(node, oracle).forEach(each -> each.psql(ScriptFiles.of(change)));
    Shop.approve(fleet, id).assertCommitted();
    Shop.psql(oracle, WIDEN);
    Shop.assertSame(node, oracle, "public");
  }

  @Test
  void aTruncateDuringTheCopyMakesItBeginAgain() throws Exception {
    try (Connection other = node.connect()) {
      String id =
          whileCopying(
              () -> {
                // It waits for the batch that is at the gate, and the next batch waits for it.
                var unused =
                    CompletableFuture.runAsync(
                        () ->
                            Unchecked.run(
                                () ->
                                    Database.execute(
                                        other, "TRUNCATE u; INSERT INTO u VALUES (5, 5)")));
                Wait.until(
                    "it waits",
                    () ->
                        !node.query(
                                "SELECT 1 FROM pg_locks WHERE relation = 'u'::regclass AND NOT granted")
                            .isEmpty());
              });
      fleet.await(id).assertCommitted();
    }
    assertThat(node.query(ROWS)).containsExactly("1 5 bigint");
  }

  @Test
  void aRowThatTheScriptRejectsIsWrittenAndAbortsTheSagaUnlessItIsCorrected() {
    String script = "ALTER TABLE u ALTER n TYPE smallint";
    String id = Shop.hold(fleet, script);
    node.byHand("UPDATE u SET n = 99999 WHERE id = 1");
    Shop.approve(fleet, id).assertAborted("22003", 2);
    node.byHand("UPDATE u SET n = 1 WHERE id = 1");
    id = Shop.hold(fleet, script);
    node.byHand("UPDATE u SET n = 99999 WHERE id = 1", "UPDATE u SET n = 2 WHERE id = 1");
    Shop.approve(fleet, id).assertCommitted();
    assertThat(node.query(ROWS)).containsExactly("2000 2001001 smallint");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      | INSERT INTO child VALUES (0) | true
      | UPDATE child SET u = 0 | true
      | DELETE FROM u WHERE id = 1 | true
      | UPDATE u SET id = 0 WHERE id = 1 | true
      | TRUNCATE u | true
      | INSERT INTO child VALUES (0), (NULL); INSERT INTO u VALUES (0, 0); DELETE FROM u WHERE id = 2 | false
      ALTER TABLE u ALTER id TYPE bigint; ALTER TABLE child ALTER u TYPE bigint; | INSERT INTO child VALUES (0) | true
      ALTER TABLE u ALTER id TYPE text; ALTER TABLE child ALTER u TYPE text; | DELETE FROM u WHERE id = 1 | true
      ALTER TABLE u ALTER id TYPE text; ALTER TABLE child ALTER u TYPE text; | DELETE FROM u WHERE id = 1; DELETE FROM child | false
      """)
  void aNewForeignKeyIsCheckedAgainstWhatIsWrittenUntilTheCommit(
      String first, String write, boolean violates) {
    node.byHand("CREATE TABLE child AS SELECT 1 AS u");
    String id =
        Shop.hold(
            fleet,
            Objects.toString(first, "")
                + "ALTER TABLE child ADD CONSTRAINT k FOREIGN KEY (u) REFERENCES u");
    node.byHand(write);
    Cli result = Shop.approve(fleet, id);
    assertThat(result.at("/state") + result.at("/error/sqlstate"))
        .matches(violates ? "aborted23503" : "committed(null)?");
    assertThat(node.query("SELECT convalidated FROM pg_constraint WHERE conname = 'k'"))
        .isEqualTo(violates ? List.of() : List.of("t"));
  }

  /** Submits the change, and does something while its copy stands at the middle of the table. */
  private String whileCopying(Runnable meanwhile) throws SQLException {
    try (Connection gate = node.hold("SELECT pg_advisory_xact_lock(7)")) {
      String id = fleet.submit(Shop.BIG + WIDEN, "--online");
      fleet.awaitStatus(id, "/nodes/0/build/phase", "blocked by");
      meanwhile.run();
      Database.execute(gate, "COMMIT");
      return id;
    }
  }
}
