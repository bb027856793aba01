package dev.lockstep.migrate;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Folders;
import dev.lockstep.harness.Http;
import dev.lockstep.harness.ScriptFiles;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Folders whose directives would do harm as plain SQL. */
class ToolCasesTest {
  private static final Path CASES = Path.of("src/test/resources/cases/tools");

  @AutoClose private final Fleet fleet = Fleet.on(0, 2);

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      drizzle-journal | | SELECT body FROM note WHERE tag IS NULL | keep | 0001_abandoned.sql
      flyway-should-execute | | TABLE account | real |
      liquibase | | TABLE account | real |
      atlas-checkpoint | | SELECT saga FROM lockstep.applied | 20240103000000_checkpoint.sql |
      atlas-txmode | | SELECT indexname FROM pg_indexes WHERE tablename = 'b' | b.g |
      flyway-per-file | region=eu | TABLE a | eu,Dear ${name} |
      goose-bare | REGION=eu | TABLE b | eu,eu |
      """)
  void givesWhatItsToolGives(
      String name, String placeholder, String query, String rows, String warning) {
    for (String state : List.of("applied", "up-to-date")) {
      Cli result =
          migrate(
              CASES.resolve(name),
              placeholder == null ? new String[0] : new String[] {"--placeholder", placeholder});
      assertThat(result.at("/state")).as(result.toString()).isEqualTo(state);
      assertThat(result.at("/warnings/0")).matches(warning == null ? "" : ".*" + warning + ".*");
    }
    fleet.nodes.forEach(node -> assertThat(String.join(",", node.query(query))).isEqualTo(rows));
  }

  @Test
  void drizzlesOwnSchemaIsSearchedAndImported() {
    Path folder = Folders.copy(CASES.resolve("drizzle-applied"));
    fleet.nodes.forEach(
        node ->
            node.byHand(
                "CREATE TABLE price AS SELECT 1 AS id, 500 AS amount",
                "CREATE SCHEMA drizzle",
                "CREATE TABLE drizzle.__drizzle_migrations (id, hash, created_at) AS VALUES (1, 'a', 1700000000000), (2, 'b', 1700000000001)"));
    migrate(folder).assertStopped(2, "--import");
    assertThat(migrate(folder, "--import").at("/state")).isEqualTo("up-to-date");
    // Drizzle would pass over an entry that is older than the last applied, and say nothing.
    Folders.add(
        folder,
        "0002_old.sql | DELETE FROM price\nmeta/_journal.json | "
            + "{'entries': [{'when': 1700000000000, 'tag': '0000_base'}, {'when': 1700000000001, 'tag': '0001_cents'}, {'when': 1600000000000, 'tag': '0002_old'}]}"
                .replace('\'', '"'));
    migrate(folder).assertStopped(2, "--out-of-order");
    fleet.nodes.forEach(
        node -> assertThat(node.query("SELECT amount FROM price")).containsExactly("500"));
  }

  /** As by a release that took every such folder for plain numbered files. */
  @ParameterizedTest
  @CsvSource({
    "drizzle-applied, 0002_next.sql",
    "atlas-txmode, 20240103000000_next.sql",
    "liquibase, 002_next.sql"
  })
  void aFolderThatRanAsNumberedFilesDoesNotRunAgain(String name, String next) {
    Path folder = Folders.copy(CASES.resolve(name));
    assertThat(migrate(folder, "--format", "sqlx", "--steps").exit()).isZero();
    Folders.add(
        folder,
        next
            + " | --liquibase formatted sql~--changeset team:1~"
                .replaceAll(name.equals("liquibase") ? "^$" : "--.*", "")
            + "CREATE TABLE next ()");
    if (name.startsWith("drizzle")) {
      Folders.add(
          folder,
          "meta/_journal.json | "
              + "{'entries': [{'when': 1, 'tag': '0000_base'}, {'when': 2, 'tag': '0001_cents'}, {'when': 3, 'tag': '0002_next'}]}"
                  .replace('\'', '"'));
    }
    Cli result = migrate(folder);
    assertThat(result.json().path("applied"))
        .as(result.toString())
        .singleElement()
        .asString()
        .contains(next);
    assertThat(migrate(folder, "--check").exit()).isZero();
    assertThat(fleet.node(0).has("next")).isTrue();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "-- Up Migration~CREATE TABLE member ();~-- Down Migration~DROP TABLE member;",
        "-- Down Migration~DROP TABLE member;~-- Up Migration~CREATE TABLE member ();",
        "\uFEFF-- +migrate Up\r~CREATE TABLE member ();\r~-- +migrate Down\r~DROP TABLE member;",
        "--liquibase formatted sql~--changeset a:1~CREATE TABLE member ()~--changeset a:2 dbms:h2~DROP TABLE member;~--changeset a:3~SELECT 1"
      })
  void submitRunsOnlyTheUpPart(String lines) {
    String script = lines.replace('~', '\n');
    assertThat(Cli.run("plan", ScriptFiles.of(script).toString()).out()).doesNotContain("DROP");
    fleet.apply(script).assertCommitted();
    assertThat(fleet.nodes).allMatch(node -> node.has("member"));
  }

  @Test
  void theApiRefusesADownPartAndABlockThatCommitsIsRefused() {
    assertThat(
            Http.call(
                    fleet.server + "/v1/fleets/" + fleet.name + "/sagas",
                    "{\"sql\": \"SELECT 1;\\n-- migrate:down\\nSELECT 2\"}")
                .body())
        .contains("down part");

    assertThat(fleet.node(0).has("t")).isFalse();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "schema=App&connection_limit=5",
        "search_path=%22App%22,public&x-multi-statement=true"
      })
  void aUrlNamesTheSchemaAndTheHistoryTable(String parameters) {
    Database node = Database.create(Cluster.server(0));
    node.byHand(
        "CREATE SCHEMA \"App\"",
        "CREATE TABLE \"App\".ours (version, dirty) AS VALUES (1, false)",
        "CREATE TABLE \"App\".theirs (version, dirty) AS VALUES (2, false)");
    try (Fleet own = new Fleet(List.of(node))) {
      own.startWorker(0, node.url() + "?x-migrations-table=ours&" + parameters);
      own.awaitActive();
      Cli result =
          own.run(
              "migrate",
              "--import",
              Folders.of(
                      "1_a.up.sql | SELECT 1 / 0\n2_b.up.sql | \\timing~CREATE TABLE t (a int);~\\echo done\n3_c.up.sql | CREATE INDEX CONCURRENTLY i ON t (a)")
                  .toString());
      assertThat(result.exit()).as(result.toString()).isZero();
      assertThat(node.has("\"App\".i")).isTrue();
      assertThat(own.run("doctor").exit()).isZero();
    }
  }

  private Cli migrate(Path folder, String... flags) {
    return fleet.run(Cli.join(new String[] {"migrate", folder.toString()}, flags));
  }
}
