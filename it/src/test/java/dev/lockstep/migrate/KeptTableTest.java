package dev.lockstep.migrate;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Folders;
import dev.lockstep.harness.Layout;
import dev.lockstep.harness.OnBothLogs;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** {@code --keep-history-table}, by which a team can go back to its old tool. */
@Tag("postgres")
@OnBothLogs
class KeptTableTest {
  private static final String ROWS =
      "SELECT concat_ws('|', installed_rank, version, description, type, script, checksum, success) FROM flyway_schema_history ORDER BY installed_rank";

  @AutoClose private final Fleet fleet;
  private final Path folder = Folders.of("V1__first.sql | CREATE TABLE t (n int)");

  KeptTableTest(Layout layout) {
    fleet = layout.fleet(0, 2);
  }

  @Test
  void flywayWouldHaveWrittenTheSameTableAndRows() {
    Folders.add(
        folder,
        """
        sub/V1_10__it's_a \\ test.sql | SET search_path = '';\r~INSERT INTO public.t VALUES (${n})
        V02.0__two.sql | \uFEFFCREATE TABLE u ()
        R__a_view.sql | CREATE OR REPLACE VIEW v AS SELECT ${n} AS n""");
    Database oracle = Database.oracle();
    apply(folder, "--keep-history-table", "--placeholder", "n=7");
    flyway(oracle).migrate();
    Folders.add(
        folder,
        "V3__x.sql | CREATE TABLE x ()\nV4__y.sql | CREATE TABLE y ()\nR__a_view.sql | CREATE OR REPLACE VIEW v AS SELECT 2 AS n");
    apply(folder, "--group", "--placeholder", "n=7");
    flyway(oracle).migrate();
    for (Database node : fleet.nodes) {
      assertThat(node.query(ROWS)).isEqualTo(oracle.query(ROWS)).hasSize(7);
      assertThat(node.definitions()).isEqualTo(oracle.definitions());
      flyway(node).validate();
      assertThat(flyway(node).migrate().migrationsExecuted).isZero();
    }
  }

  @Test
  void theTableFollowsEveryChangeOfTheHistory() {
    apply(folder);
    apply(folder, "--keep-history-table");
    assertValid();
    Folders.add(
        folder,
        "V2__steps.sql | CREATE TABLE u (n int);~-- lockstep: batch~DELETE FROM absent\nU2__steps.sql | DROP TABLE u");
    assertThat(migrate(folder).exit()).isOne();
    assertThat(fleet.node(0).query(ROWS)).as("a row comes with the last step").hasSize(1);
    apply(
        Folders.add(
            folder,
            "V2__steps.sql | CREATE TABLE u (n int);~-- lockstep: batch~DELETE FROM flyway_schema_history WHERE false"));
    assertValid();
    assertThat(fleet.run("undo", folder.toString(), "--to", "1").exit()).isZero();
    assertThat(flyway(fleet.node(1)).info().pending()).hasSize(1);
    apply(folder, "--mark-applied", "2");
    assertValid();
    apply(
        Folders.add(folder, "V1__first.sql | CREATE TABLE t (n int) -- edited"),
        "--mark-applied",
        "1");
    assertValid();

    Folders.add(folder, "V3__row.sql | INSERT INTO t VALUES (3)");
    fleet.nodes.forEach(node -> flyway(node).migrate());
    assertThat(migrate(folder).at("/error/message")).contains("has applied V3__row.sql already");
    apply(folder, "--mark-applied", "3");
    assertThat(fleet.node(0).query("TABLE t")).containsExactly("3");

    fleet.nodes.forEach(node -> node.byHand("DROP TABLE flyway_schema_history"));
    apply(Folders.add(folder, "V4__row.sql | INSERT INTO t VALUES (4)"), "--no-keep-history-table");
    apply(Folders.add(folder, "V5__row.sql | INSERT INTO t VALUES (5)"));
    apply(folder, "--keep-history-table");
    assertValid();
  }

  @Test
  void anImportedTableGoesOnInItsOwnSchemaAndAboveItsBaseline() {
    Folders.add(folder, "V2__x.sql | CREATE TABLE x ()");
    for (Database node : fleet.nodes) {
      node.byHand("CREATE SCHEMA app", "CREATE TABLE app.t (n int)");
      RealTools.flyway(node, folder)
          .schemas("app")
          .table("versions")
          .baselineOnMigrate(true)
          .load()
          .migrate();
    }
    apply(Folders.add(folder, "V3__y.sql | CREATE TABLE y ()"), "--import", "--keep-history-table");
    assertThat(
            fleet.node(0).query("SELECT type || version FROM app.versions ORDER BY installed_rank"))
        .containsExactly("BASELINE1", "SQL2", "SQL3");
    RealTools.flyway(fleet.node(0), folder).schemas("app").table("versions").load().validate();
  }

  @Test
  void gooseHasARowForEachFile() {
    Path files =
        Folders.of(
            "00001_a.sql | -- +goose Up~CREATE TABLE a ();\n00002_b.sql | -- +goose Up~CREATE TABLE b ();~-- +goose Down~DROP TABLE b;");
    String rows = "SELECT version_id FROM goose_db_version WHERE is_applied ORDER BY id";
    apply(files, "--keep-history-table");
    assertThat(fleet.node(1).query(rows)).containsExactly("0", "1", "2");
    assertThat(fleet.run("undo", files.toString(), "--to", "1").exit()).isZero();
    assertThat(fleet.node(1).query(rows)).containsExactly("0", "1");
  }

  @Test
  void golangMigrateHasOneRowWithTheHighestVersion() {
    Path files =
        Folders.of(
            "1_a.up.sql | CREATE TABLE a ()\n1_a.down.sql | DROP TABLE a\n10_b.up.sql | CREATE TABLE b ()\n10_b.down.sql | DROP TABLE b");
    String rows = "SELECT version || ' ' || dirty FROM schema_migrations";
    apply(files, "--keep-history-table");
    apply(
        Folders.add(files, "5_late.up.sql | SELECT 1\n5_late.down.sql | SELECT 1"),
        "--out-of-order");
    assertThat(fleet.node(1).query(rows)).containsExactly("10 false");
    assertThat(fleet.run("undo", files.toString(), "--to", "1").exit()).isZero();
    assertThat(fleet.node(1).query(rows)).containsExactly("1 false");
    assertThat(fleet.run("undo", files.toString(), "--to", "none").exit()).isZero();
    assertThat(fleet.node(1).query(rows)).isEmpty();
    fleet.node(1).byHand("INSERT INTO schema_migrations VALUES (5, false)");
    assertThat(migrate(files).at("/error/message")).contains("has applied 1_a.up.sql already");
  }

  @Test
  void prismaHasEachFilesHashAndOtherToolsAreRefused() {
    migrate(
            Folders.of("20240101000000_a.sql | -- migrate:up~SELECT 1;~-- migrate:down"),
            "--keep-history-table")
        .assertStopped(2, "history table of dbmate");
    apply(Folders.of("20240101000000_init/migration.sql | SELECT 1;~"), "--keep-history-table");
    assertThat(
            fleet
                .node(0)
                .query(
                    "SELECT migration_name FROM _prisma_migrations WHERE finished_at IS NOT NULL AND checksum = encode(sha256(E'SELECT 1;\\n'), 'hex')"))
        .containsExactly("20240101000000_init");
  }

  private void assertValid() {
    fleet.nodes.forEach(node -> flyway(node).validate());
  }

  private org.flywaydb.core.Flyway flyway(Database node) {
    return RealTools.flyway(node, folder).placeholders(Map.of("n", "7")).load();
  }

  private void apply(Path files, String... flags) {
    Cli run = migrate(files, flags);
    assertThat(run.exit()).as(run.toString()).isZero();
  }

  private Cli migrate(Path files, String... flags) {
    return fleet.run(Cli.join(new String[] {"migrate", files.toString()}, flags));
  }
}
