package dev.lockstep.scripts;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Layout;
import dev.lockstep.harness.OnBothLogs;
import dev.lockstep.harness.ScriptFiles;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The one transaction on each node, and what a script can and cannot do to it. */
@Tag("postgres")
@OnBothLogs
class TransactionsTest {
  @AutoClose private final Fleet fleet;
  private final Layout layout;

  TransactionsTest(Layout layout) {
    this.layout = layout;
    fleet = layout.fleet(0, 1, 2);
  }

  @Test
  void aCheckThatFailsOnOneNodeOfFiveChangesNoneAndIsExplained() {
    try (Fleet five = layout.fleet(0, 1, 2, 0, 1)) {
      five.apply("CREATE TABLE t (a int)").assertCommitted();
      five.node(3).byHand("INSERT INTO t VALUES (-1)");
      Cli result =
          five.text(
              "submit",
              "--wait",
              "-c",
              "ALTER TABLE t ADD b int;\n\nALTER TABLE t ADD CHECK (a > 0);");
      assertThat(result.exit()).isEqualTo(1);
      assertThat(result.out())
          .contains(
              "aborted",
              "on node d at line 3 (SQLSTATE 23514): check constraint",
              "3 | ALTER TABLE t ADD CHECK (a > 0)",
              "Nothing was applied on any node; the fleet stayed at version 1");
      assertThat(five.nodes)
          .allMatch(node -> node.columns("t").equals(List.of("a")) && node.ledger().size() == 1);
    }
  }

  @Test
  void namesTheLineWithinAStatementABlockOrCopyData() {
    assertThat(
            fleet
                .apply("\nCREATE TABLE t ( -- 日本語 😀\n a int,\n b nosuchtype\n)")
                .assertAborted("42704", 4)
                .at("/error/source"))
        .isEqualTo(" b nosuchtype");
    fleet.apply("DO $$\nBEGIN\n RAISE 'no';\nEND $$").assertAborted("P0001", 3);
    assertThat(
            fleet
                .apply("CREATE TABLE t (a int);\nCOPY t FROM stdin;\n1\nx\n\\.")
                .assertAborted("22P02", 4)
                .at("/error/source"))
        .isEqualTo("x");
  }

  @ParameterizedTest
  @ValueSource(strings = {"auto", "leased"})
  void aDeferredConstraintFailsBeforeTheVote(String mode) {
    fleet.apply("CREATE TABLE t (a int UNIQUE DEFERRABLE INITIALLY DEFERRED)").assertCommitted();
    fleet.node(2).byHand("INSERT INTO t VALUES (1)");
    assertThat(
            fleet
                .apply("INSERT INTO t VALUES (1)", "--commit", mode)
                .assertAborted()
                .at("/error/sqlstate"))
        .isEqualTo("23505");
    assertThat(fleet.nodes)
        .extracting(node -> node.query("TABLE t").size())
        .containsExactly(0, 0, 1);
  }

  @Test
  void nothingOfOneScriptReachesTheNext() {
    String role = Cluster.name("role");
    fleet
        .apply(
            """
        CREATE ROLE NAME; GRANT NAME TO CURRENT_USER;
        CREATE TEMP TABLE t (temporary int);
        SELECT pg_advisory_unlock_all();
        SELECT pg_advisory_lock(42);
        SELECT pg_catalog.set_config('search_path', '', false);
        SET synchronous_commit = off;
        SET ROLE NAME;
        """
                .replace("NAME", role))
        .assertCommitted();
    assertThat(fleet.nodes)
        .allMatch(node -> node.query("SELECT pg_try_advisory_lock(42)").equals(List.of("t")));
    fleet
        .apply(
            "CREATE TABLE t (who text); INSERT INTO t VALUES (current_user || ' ' || current_setting('synchronous_commit'))")
        .assertCommitted();
    assertThat(fleet.nodes)
        .allMatch(node -> node.query("TABLE t").equals(List.of(Cluster.ROLE + " on")));
  }

  @Test
  void scriptsGetTheTimeZoneAndDefaultsThatPsqlWould() {
    Database oracle = Database.oracle();
    for (String sql :
        List.of(
            "CREATE TABLE t AS SELECT '2026-01-02 03:00'::timestamptz AS at",
            "DO $$ BEGIN EXECUTE format('ALTER DATABASE %1$I SET timezone = ''Asia/Tokyo''; ALTER DATABASE %1$I SET datestyle = ''ISO, DMY''; ALTER DATABASE %1$I SET search_path = s, public', current_database()); END $$; CREATE SCHEMA s",
            "CREATE TABLE u AS SELECT '01/02/2026 03:00'::timestamptz AS at")) {
      fleet.apply(sql).assertCommitted();
      oracle.psql(ScriptFiles.of(sql));
    }
    fleet.assertEquals(oracle);
  }

  @Test
  void nothingIsCompiledUnlessTheScriptAsks() {
    fleet
        .apply(
            "CREATE TABLE t AS SELECT current_setting('jit') jit; SET jit = on; INSERT INTO t SELECT current_setting('jit')")
        .assertCommitted();
    fleet.apply("INSERT INTO t SELECT current_setting('jit')").assertCommitted();
    assertThat(fleet.nodes)
        .allSatisfy(node -> assertThat(node.query("TABLE t")).containsExactly("off", "on", "off"));
  }

  @Test
  void serialKeysAgreeAcrossNodesOrAWarningSaysThatTheyMayNot() {
    fleet.apply("CREATE TABLE t (id serial)").assertCommitted();
    assertThat(
            fleet
                .apply("CREATE TEMP TABLE x (); INSERT INTO t DEFAULT VALUES")
                .assertCommitted()
                .json()
                .path("warnings"))
        .isEmpty();
    assertThat(fleet.nodes).allMatch(node -> node.query("TABLE t").equals(List.of("1")));
    Cli hidden =
        fleet.apply("INSERT INTO t DEFAULT VALUES; SELECT pg_notify('a', 'b')").assertCommitted();
    assertThat(hidden.ofNodes("commit")).containsOnly("leased");
    // A leased vote is not first tried as a prepared one, so it draws only once.
    assertThat(hidden.at("/warnings/0").contains("sequence")).isEqualTo(layout == Layout.SERVER);
    assertThat(fleet.apply("SELECT 1").ofNodes("commit")).isEqualTo(layout.commitModes(0, 1, 2));
  }

  @Test
  void temporaryTablesCannotFailALeasedCommit() {
    fleet
        .apply(
            "CREATE TABLE t (); CREATE TEMP TABLE p (id int PRIMARY KEY) ON COMMIT DELETE ROWS; CREATE TEMP TABLE c (id int REFERENCES p)")
        .assertCommitted();
    assertThat(fleet.nodes).allMatch(node -> node.has("t"));
  }

  @ParameterizedTest
  @ValueSource(ints = {2, 125, 126, 127, 254, 400})
  void namesTheLineAmongStatementsThatTravelTogether(int line) {
    String row = "INSERT INTO t VALUES (1);\n";
    fleet
        .apply(
            "CREATE TABLE t (a int);\n"
                + row.repeat(line - 2)
                + "INSERT INTO t VALUES (1 / 0);\n"
                + row.repeat(400 - line))
        .assertAborted("22012", line);
    assertThat(fleet.nodes).noneMatch(node -> node.has("t"));
  }

  @Test
  void aTalkativeStatementDoesNotJamTheLargeOnesBehindIt() {
    String talk =
        "DO $$ BEGIN FOR i IN 1..2000 LOOP RAISE NOTICE '%', repeat('x', 10000); END LOOP; END $$;\n";
    String row = "INSERT INTO t VALUES ('" + "y".repeat(70_000) + "');\n";
    fleet.apply("CREATE TABLE t (a text);\n" + talk + row.repeat(110)).assertCommitted();
    assertThat(fleet.nodes)
        .allMatch(node -> node.query("SELECT count(*) FROM t").equals(List.of("110")));
  }

  @Test
  void runsEveryRowOfAQuery() {
    fleet
        .apply(
            "CREATE SEQUENCE s; CREATE TABLE t (a int); SELECT nextval('s') FROM generate_series(1, 2500); SELECT count(*) FROM t; ALTER TABLE t ADD b int; SELECT 1 AS a INTO u")
        .assertCommitted();
    assertThat(fleet.nodes)
        .allMatch(
            node ->
                node.query("SELECT last_value FROM s").equals(List.of("2500")) && node.has("u"));
  }

  @Test
  void abortsAtOnceWhatNoRetryCouldMend() {
    fleet
        .apply("CREATE PROCEDURE p() LANGUAGE plpgsql AS 'BEGIN COMMIT; END';\nCALL p()")
        .assertAborted("2D000", 2);
    fleet.apply("SELECT 1; SET TRANSACTION ISOLATION LEVEL SERIALIZABLE").assertAborted("25001", 1);
    assertThat(
            fleet
                .apply(
                    "BEGIN; SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1 / 0; COMMIT")
                .assertAborted("22012", 1)
                .at("/warnings/0"))
        .contains("READ COMMITTED");
    fleet
        .apply("SET statement_timeout = 0;\nSELECT pg_sleep(60)", "--statement-timeout", "300ms")
        .assertAborted("57014", 2);
    assertThat(
            fleet
                .apply("DO $$ BEGIN SET client_encoding = 'LATIN1'; END $$")
                .assertAborted()
                .at("/error/message"))
        .contains("client_encoding");
    assertThat(fleet.apply("DELETE FROM lockstep.applied").assertAborted().at("/error/message"))
        .contains("lockstep.applied");
    fleet.apply("DROP SCHEMA lockstep CASCADE").assertAborted();
    assertThat(fleet.nodes).allMatch(node -> !node.has("t") && node.ledger().isEmpty());
  }

  @Test
  void reportsWhichResultColumnsChanged() {
    fleet
        .apply(
            "CREATE TABLE a (x int); CREATE TABLE b (x int); CREATE TABLE c (x varchar(5)); CREATE VIEW v AS SELECT 1 AS x")
        .assertCommitted();
    Cli result =
        fleet.apply(
            "ALTER TABLE a ADD y int; ALTER TABLE b ALTER x SET NOT NULL; ALTER TABLE c ALTER x TYPE varchar(9); DROP VIEW v; CREATE VIEW v AS SELECT 1 AS y; CREATE TABLE d ()");
    assertThat(result.assertCommitted().json().path("reshaped"))
        .extracting(JsonNode::asText)
        .containsExactly("public.a", "public.c", "public.v");
  }

  @Test
  void aChainStopsAtTheFirstAbortAndResumesThere() {
    String script =
        "CREATE SCHEMA s;\nSET search_path = s;\nCOMMIT;\nCREATE TABLE two AS SELECT %s AS a;\nCOMMIT;\nCREATE TABLE three (a int);\nCOPY three FROM stdin;\n3\n\\.\n";
    Cli first =
        fleet
            .apply(script.formatted("1 / 0"), "--steps", "--id", "first")
            .assertAborted("22012", 4);
    assertThat(first.at("/summary")).contains("1 of 3 steps committed", "--resume first");
    assertThat(fleet.nodes)
        .allMatch(node -> node.ledger().equals(List.of("first~1")) && !node.has("s.three"));
    fleet
        .apply(
            script.formatted("2").replace("SCHEMA s", "SCHEMA other"),
            "--steps",
            "--resume",
            "first")
        .assertStopped(2, "unchanged");
    fleet
        .apply(script.formatted("2"), "--steps", "--resume", "first~1")
        .assertStopped(2, "resume the chain, first");
    fleet
        .apply(script.formatted("2"), "--steps", "--resume", "first", "--id", "second")
        .assertCommitted();
    fleet
        .apply(script.formatted("2"), "--steps", "--resume", "first")
        .assertStopped(2, layout == Layout.SERVER ? "already resumed" : "second began at the step");
    assertThat(fleet.nodes)
        .allMatch(
            node ->
                node.ledger().equals(List.of("first~1", "second~2", "second"))
                    && node.query("TABLE s.three").equals(List.of("3")));
  }
}
