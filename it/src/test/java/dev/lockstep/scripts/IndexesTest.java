package dev.lockstep.scripts;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Layout;
import dev.lockstep.harness.OnBothLogs;
import dev.lockstep.harness.ScriptFiles;
import dev.lockstep.harness.Wait;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("postgres")
@OnBothLogs
class IndexesTest {
  private static final String TABLES =
      """
      CREATE SCHEMA "Other";
      CREATE TABLE t (id int PRIMARY KEY, a int, b text);
      CREATE TABLE "Other".t (a int);
      CREATE TABLE "größenwahnsinnige_tabellenbezeichnung_öööööööööööö" ("spaltenbezeichnung_ääääääääääääääääääää" int, b int);
      CREATE TABLE parts (a int) PARTITION BY LIST (a);
      CREATE INDEX parts_a ON parts (a);
      CREATE INDEX t_a_idx ON t (a);
      CREATE UNIQUE INDEX t_b ON t (b);
      """;

  @AutoClose private final Fleet fleet;

  IndexesTest(Layout layout) {
    fleet = layout.fleet(0, 2);
  }

  @BeforeEach
  void createTables() {
    fleet.apply(TABLES).assertCommitted();
  }

  @Test
  void namesAndSkipsIndexesAsPsqlDoes() {
    String sql =
        """
        CREATE INDEX CONCURRENTLY ON t (a);
        CREATE INDEX CONCURRENTLY ON t (a);
        create index concurrently on t (lower(b), (a + 1), a, a) WHERE a > 0;
        CREATE INDEX CONCURRENTLY ON "größenwahnsinnige_tabellenbezeichnung_öööööööööööö" ("spaltenbezeichnung_ääääääääääääääääääää", b);
        CREATE INDEX CONCURRENTLY ON "größenwahnsinnige_tabellenbezeichnung_öööööööööööö" ("spaltenbezeichnung_ääääääääääääääääääää", b);
        CREATE INDEX CONCURRENTLY IF NOT EXISTS t_a_idx ON t (b);
        CREATE INDEX CONCURRENTLY IF NOT EXISTS "Twice ""x"" ?" ON t (b);
        CREATE INDEX CONCURRENTLY IF NOT EXISTS "Twice ""x"" ?" ON t (a);
        DROP INDEX CONCURRENTLY IF EXISTS absent.i;
        CREATE INDEX CONCURRENTLY brief ON t (a);
        DROP INDEX CONCURRENTLY brief;
        REINDEX INDEX CONCURRENTLY t_b;
        SET search_path = "Other";
        CREATE INDEX CONCURRENTLY ON t (a);
        DROP INDEX CONCURRENTLY public . T_A_IDX;
        """;
    assertThat(fleet.apply(sql).assertCommitted().json().path("warnings")).isEmpty();
    Database oracle = Database.oracle();
    oracle.psql(ScriptFiles.of(TABLES + sql));
    fleet.assertEquals(oracle);
  }

  @Test
  void failsWherePostgresWould() {
    for (String sql :
        List.of(
            "CREATE INDEX CONCURRENTLY t_a_idx ON t (b)",
            "CREATE INDEX CONCURRENTLY ON absent (b)",
            "CREATE INDEX CONCURRENTLY IF NOT EXISTS t_a_idx ON t (absent)",
            "DROP INDEX CONCURRENTLY absent",
            "DROP INDEX CONCURRENTLY t",
            "DROP INDEX CONCURRENTLY t_pkey",
            "DROP INDEX CONCURRENTLY parts_a")) {
      SQLException expected =
          (SQLException)
              org.assertj.core.api.Assertions.catchThrowable(() -> fleet.node(0).byHand(sql))
                  .getCause();
      fleet.apply(sql).assertAborted(expected.getSQLState(), 1);
    }
    assertThat(fleet.nodes)
        .allMatch(node -> node.indexes().equals(List.of("parts_a", "t_a_idx", "t_b", "t_pkey")));
  }

  @Test
  void abortsWhenAForeignKeyBindsToTheTombstone() {
    fleet
        .apply("DROP INDEX CONCURRENTLY t_b;\nCREATE TABLE child (b text REFERENCES t (b))")
        .assertAborted("2BP01", 1);
    assertThat(fleet.nodes).allMatch(node -> node.has("t_b") && !node.has("child"));
  }

  @Test
  void sweepsATombstoneThatALaterStatementRebuilt() {
    fleet
        .apply("DROP INDEX CONCURRENTLY t_a_idx; ALTER TABLE t ALTER a TYPE bigint")
        .assertCommitted();
    assertThat(fleet.nodes)
        .allMatch(node -> node.indexes().equals(List.of("parts_a", "t_b", "t_pkey")));
  }

  @Test
  void neverReportsSuccessOverAnInvalidIndex() {
    fleet.node(1).byHand("INSERT INTO t VALUES (1, 1), (2, 1)");
    assertThatThrownBy(
            () -> fleet.node(1).byHand("CREATE UNIQUE INDEX CONCURRENTLY broken ON t (a)"))
        .hasMessageContaining("duplicated");
    assertThat(
            fleet
                .apply("CREATE INDEX CONCURRENTLY IF NOT EXISTS broken ON t (a)")
                .assertAborted()
                .at("/error/message"))
        .contains("invalid");
    fleet
        .apply(
            "DROP INDEX CONCURRENTLY IF EXISTS broken; CREATE INDEX CONCURRENTLY IF NOT EXISTS broken ON t (a)")
        .assertCommitted();
    assertThat(fleet.nodes).allMatch(node -> node.has("broken"));
  }

  @Test
  void failedUpkeepIsAWarningAndLeavesNothing() throws SQLException {
    CompletableFuture<Cli> saga;
    try (Connection old = fleet.node(0).hold("INSERT INTO t VALUES (1)")) {
      saga =
          fleet.applyMeanwhile(
              ScriptFiles.of(
                  "CREATE TABLE made ();\nREINDEX INDEX CONCURRENTLY t_b;\nVACUUM made"));
      Wait.until("the rebuild has begun", () -> fleet.node(0).has("t_b_ccnew"));
      fleet
          .node(0)
          .query(
              "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'REINDEX%'");
      Wait.until("the cleanup has begun", () -> fleet.node(0).isRunning("DROP INDEX"));
      Database.execute(old, "ROLLBACK");
    }
    assertThat(saga.join().assertCommitted().at("/warnings/0"))
        .contains("upkeep failed: node a, line 2");
    Wait.until(
        "the vacuum is counted",
        () ->
            fleet
                .node(0)
                .query("SELECT vacuum_count FROM pg_stat_user_tables WHERE relname = 'made'")
                .equals(List.of("1")));
  }
}
