package dev.lockstep.migrate;

import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Folders;
import dev.lockstep.harness.Http;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Taking over from another tool. */
class ImportTest {
  @AutoClose private final Fleet fleet = Fleet.on(0, 2);

  @Test
  void finishesWhatRealFlywayBeganOnceTheNodesAgree() {
    Path folder =
        Folders.of(
            """
        V1__table.sql | \uFEFFCREATE TABLE t (a text);\r~\r~INSERT INTO t VALUES ('1 blåbær');
        V1_1__row.sql | INSERT INTO t VALUES ('1.1')
        V2__row.sql | INSERT INTO t VALUES ('2')
        R__kept_as_it_is.sql | INSERT INTO t VALUES ('kept')
        R__changed.sql | INSERT INTO t VALUES ('old')
        """);
    flyway(fleet.node(0), folder, "1.1");
    flyway(fleet.node(1), folder, "1");
    fleet.run("migrate", folder.toString()).assertStopped(2, "--import");
    fleet
        .run("migrate", "--import", folder.toString())
        .assertStopped(2, "V1_1__row.sql: applied with checksum")
        .assertStopped(2, "on a; not applied on b");

    flyway(fleet.node(1), folder, "1.1");
    Folders.add(folder, "V1_1__row.sql | INSERT INTO t VALUES ('edited')");
    fleet.run("migrate", "--import", folder.toString()).assertStopped(2, "edited since Flyway");
    Folders.add(
        folder,
        "V1_1__row.sql | INSERT INTO t VALUES ('1.1')\nR__changed.sql | INSERT INTO t VALUES ('new')");
    assertThat(
            fleet.run("migrate", "--import", folder.toString()).json().path("applied").toString())
        .isEqualTo("[\"V2__row.sql\",\"R__changed.sql\"]");
    assertThat(fleet.run("migrate", "--import", folder.toString()).at("/state"))
        .isEqualTo("up-to-date");
    fleet.nodes.forEach(
        node ->
            assertThat(node.query("SELECT a FROM t ORDER BY a"))
                .containsExactly("1 blåbær", "1.1", "2", "kept", "new", "old"));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
      0N_x.up.sql        |               | schema_migrations (version, dirty) AS VALUES (2, false)
      N_x.sql            |               | _sqlx_migrations (version, success, checksum) AS VALUES (1, true, 'ab'::bytea), (2, true, 'cd')
      N_x/migration.sql  |               | _prisma_migrations (id, migration_name, finished_at, rolled_back_at) AS VALUES ('u', '1_x', now(), null), ('v', '2_x', now(), null), ('w', '3_x', null, now())
      2024-0N_x/up.sql   |               | __diesel_schema_migrations (version) AS VALUES ('202401'), ('202402')
      N_x.sql            | -- +goose Up  | goose_db_version (id, version_id, is_applied) AS VALUES (1, 0, true), (2, 1, true), (3, 2, true), (10, 3, false), (4, 3, true)
      0N_x.sql           | -- migrate:up | schema_migrations (version) AS VALUES ('01'), ('02')
      N_x.sql            |               | supabase_migrations.schema_migrations (version, name) AS VALUES ('1', 'x'), ('2', 'x')
          N-x.sql            | -- atlas:nolint | atlas_schema_revisions.atlas_schema_revisions (version, type, applied, total) AS VALUES ('.atlas_cloud_identifiers', 2, 0, 0), ('2-x', 1, 0, 0)
          x-N.sql            | -- +migrate Up | gorp_migrations (id, applied_at) AS VALUES ('x-1.sql', now()), ('x-2.sql', now())
          N_x.sql            |               | pgmigrations (id, name, run_on) AS VALUES (1, '1_x', now()), (2, '2_x', now())
          VN__x.sql          |               | flyway_schema_history (installed_rank, version, type, success) AS VALUES (1, '2', 'BASELINE', true), (2, '3', 'SQL', true), (3, '3', 'UNDO_SQL', true)
      """)
  void readsEachToolsTable(String name, String header, String table) {
    fleet.nodes.forEach(
        node ->
            node.byHand(
                "CREATE SCHEMA supabase_migrations",
                "CREATE SCHEMA atlas_schema_revisions",
                "CREATE TABLE " + table));
    Path folder =
        Folders.of(
            Stream.of("1", "2", "3")
                .map(
                    n ->
                        name.replace("N", n)
                            + " | "
                            + requireNonNullElse(header, "")
                            + "~CREATE TABLE t"
                            + n
                            + " ()")
                .collect(Collectors.joining("\n")));
    fleet.run("migrate", folder.toString()).assertStopped(2, "--import");
    Cli result = fleet.run("migrate", "--import", folder.toString());
    assertThat(result.exit()).as(result.toString()).isZero();
    assertThat(Stream.of("t1", "t2", "t3").filter(fleet.node(1)::has)).containsExactly("t3");
  }

  @Test
  void whatAnOldCheckoutLacksDoesNotRunWhenItTurnsUp() {
    fleet.nodes.forEach(
        node ->
            node.byHand("CREATE TABLE schema_migrations (version, dirty) AS VALUES (3, false)"));
    Path folder = Folders.of("1_x.up.sql | CREATE TABLE t1 ()\n4_x.up.sql |");
    fleet.run("migrate", "--mark-applied", "4", folder.toString()).assertStopped(2, "--import");
    assertThat(fleet.run("migrate", "--import", "--target", "1", folder.toString()).exit())
        .isZero();
    Folders.add(folder, "2_x.up.sql | CREATE TABLE t2 ()\n3_x.up.sql | CREATE TABLE t3 ()");
    assertThat(fleet.run("migrate", folder.toString()).assertStopped(2, "2_x.up.sql").err())
        .doesNotContain("3_x");
  }

  @Test
  void aTableInAnySchemaStopsAFirstRunUntilTheUserSaysWhoseItIs() {
    String folder =
        Folders.of("1_x.sql | -- +goose Up~SELECT 1 / 0\n2_x.sql | -- +goose Up~CREATE TABLE t ()")
            .toString();
    fleet.nodes.forEach(
        node ->
            node.byHand(
                "CREATE SCHEMA app",
                "CREATE TABLE app.versions (id, version_id, is_applied) AS VALUES (1, 1, true)",
                "CREATE TABLE schema_migrations (version) AS VALUES ('20200101000000')",
                "CREATE TABLE tokens (id, hash, created_at) AS VALUES (1, 'private', 1)"));
    assertThat(
            Http.call(
                    fleet.server + "/v1/fleets/" + fleet.name + "/migrations/foreign?table=tokens",
                    null)
                .body())
        .contains("version_id")
        .doesNotContain("private");
    fleet.run("migrate", folder).assertStopped(2, "app.versions");
    fleet.run("migrate", "--import", folder).assertStopped(2, "give --schema app");
    fleet
        .run("migrate", "--import", "--history-table", "typo", folder)
        .assertStopped(2, "no member has");
    assertThat(fleet.run("migrate", "--baseline", "none", folder).at("/error/sqlstate"))
        .isEqualTo("22012");
    assertThat(fleet.run("migrate", "--import", "--schema", "app", folder).exit()).isZero();
    assertThat(fleet.nodes).allMatch(node -> node.has("app.t"));
  }

  @Test
  void atlasTenantsFromBeforeAndAfterACheckpointImportTogether() {
    String table = "CREATE TABLE atlas_schema_revisions (version, applied, total) AS VALUES ";
    fleet.node(0).byHand(table + "('3', 1, 1), ('4', 1, 1)");
    fleet.node(1).byHand(table + "('1', 1, 1), ('2', 1, 1), ('4', 1, 1)");
    Path folder =
        Folders.of(
            "1.sql |\n2.sql |\n3.sql | -- atlas:checkpoint~~SELECT 1 / 0\n4.sql |\n5.sql | CREATE TABLE t ()");
    assertThat(
            fleet.run("migrate", "--import", folder.toString()).json().path("applied").toString())
        .isEqualTo("[\"5.sql\"]");
  }

  @ParameterizedTest
  @CsvSource({"0, 2", "3, 1"})
  void aBaselineBetweenPaddedNumbersCoversOnlyThoseBelowIt(String version, int applied) {
    Path folder = Folders.of("0002_a.sql | -- atlas:nolint\n0004_b.sql | CREATE TABLE t ()");
    assertThat(
            fleet.run("migrate", "--baseline", version, folder.toString()).json().path("applied"))
        .hasSize(applied);
    assertThat(fleet.node(0).has("t")).isTrue();
  }

  @Test
  void aTableThatTheRoleMayNotReadIsNotTakenForEmpty() {
    Database node = Database.create(Cluster.server(0));
    String role = Cluster.name("role");
    node.execute(
        "CREATE ROLE %1$s LOGIN; GRANT CREATE ON DATABASE %2$s TO %1$s; CREATE TABLE _sqlx_migrations (version, success) AS VALUES (1, true)"
            .formatted(role, node.name()));
    try (Fleet own = new Fleet(List.of(node))) {
      own.startWorker(0, node.urlAs(role));
      own.awaitActive();
      String folder = Folders.of("1_a.up.sql |").toString();
      own.run("migrate", folder).assertStopped(2, "permission denied");
      node.execute(
          "GRANT SELECT ON _sqlx_migrations TO "
              + role
              + "; ALTER TABLE _sqlx_migrations ENABLE ROW LEVEL SECURITY");
      own.run("migrate", folder).assertStopped(2, "row security");
    }
  }

  @Test
  void aMemberThatCannotBeReadStopsAFirstRun() {
    fleet.stopWorker(1);
    fleet.awaitNodes("active", "down");
    fleet
        .run("migrate", Folders.of("1_x.sql | CREATE TABLE t ()").toString())
        .assertStopped(2, "node b cannot be read");
  }

  @Test
  void aDirtyHistoryIsNotImported() {
    fleet.node(0).byHand("CREATE TABLE schema_migrations (version, dirty) AS VALUES (1, true)");
    String folder = Folders.of("1_x.up.sql | CREATE TABLE t ()").toString();
    fleet.run("migrate", "--import", folder).assertStopped(2, "node a has 1 as failed");
    fleet.run("migrate", folder).assertStopped(2, "--import");
  }

  private static void flyway(Database node, Path folder, String target) {
    RealTools.flyway(node, folder).target(target).load().migrate();
  }
}
