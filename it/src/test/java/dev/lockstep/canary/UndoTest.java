package dev.lockstep.canary;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Folders;
import dev.lockstep.harness.Http;
import dev.lockstep.harness.ScriptFiles;
import dev.lockstep.migrate.RealTools;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code undo}, and {@code migrate --canary}. */
@Tag("postgres")
class UndoTest {
  private static final String FLYWAY =
      """
      V1__table.sql | CREATE TABLE t (a int); INSERT INTO t VALUES (1)
      U1__table.sql | DROP TABLE t
      V2__column.sql | ALTER TABLE t ADD b int
      U2__column.sql | ALTER TABLE t DROP b
      V3__row.sql | INSERT INTO t VALUES (3, 3)
      U3__row.sql | DELETE FROM t WHERE a = 3""";

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void anUndoneFileIsPendingMayBeEditedAndRunsAgainAlsoOnALaterNode(boolean oneProcess) {
    Path folder = Folders.of(FLYWAY);
    try (Fleet fleet = Fleet.on(oneProcess, 0, 2)) {
      run(fleet, 0, "migrate", folder);
      Cli shown = fleet.text("undo", folder.toString(), "--to", "1", "--dry-run");
      assertThat(shown.out())
          .containsSubsequence(
              "V3__row.sql", "DELETE FROM t", "V2__column.sql", "DROP b", "Nothing was run");
      assertThat(shown.err())
          .contains("undoing V2__column.sql loses data: it drops column t.b at line 1");
      assertThat(fleet.node(0).columns("t")).containsExactly("a", "b");

      assertThat(run(fleet, 0, "undo", folder, "--to", "1").json().path("undone"))
          .hasToString("[\"V3__row.sql\",\"V2__column.sql\"]");
      assertThat(fleet.nodes)
          .allMatch(node -> node.query("SELECT t FROM t").equals(List.of("(1)")));
      assertThat(states(fleet, folder)).containsExactly("applied", "pending", "pending");
      assertThat(run(fleet, 0, "undo", folder, "--to", "1").at("/state")).isEqualTo("up-to-date");

      Folders.add(
          folder,
          "V1_5__between.sql | ALTER TABLE t ADD c int\nV2__column.sql | ALTER TABLE t ADD b bigint DEFAULT 2");
      run(fleet, 0, "migrate", folder);
      fleet.add(Database.create(Cluster.server(1)));
      fleet.awaitActive();
      assertThat(fleet.node(2).query("SELECT t FROM t ORDER BY a"))
          .containsExactly("(1,,2)", "(3,3,2)");
      fleet.assertAlike();
      assertThat(fleet.run("replay", "--all").exit()).isZero();
      assertThat(fleet.run("replay", "undo V3__row.sql").at("/matches")).isEqualTo("true");
    }
  }

  @Test
  void itRefusesBeforeAnythingRunsAndAFailureLeavesTheFileEverywhere() throws IOException {
    Path folder = Folders.of(FLYWAY);
    try (Fleet fleet = Fleet.on(0, 2)) {
      run(fleet, 0, "migrate", folder);
      Files.delete(folder.resolve("U2__column.sql"));
      run(fleet, 2, "undo", folder, "--to", "0")
          .assertStopped(2, "V2__column.sql: it has no down part");
      Folders.add(folder, "U2__column.sql | -- cannot be undone");
      run(fleet, 2, "undo", folder, "--to", "1")
          .assertStopped(2, "V2__column.sql: it has no down part");
      run(fleet, 2, "undo", folder, "--to", "7").assertStopped(2, "--to: no migration");
      run(fleet, 2, "undo", Folders.of("V1__table.sql | SELECT"), "--to", "1")
          .assertStopped(2, "the folder lacks them");
      run(
              fleet,
              2,
              "undo",
              Folders.of(FLYWAY.replace("row", "other").replace("(3, 3)", "(4, 4)")),
              "--to",
              "2",
              "--allow-edited")
          .assertStopped(2, "other files under these versions");
      Folders.add(
          folder, "U2__column.sql | SELECT 1;~ALTER TABLE t DROP b\nV3__row.sql | SELECT 'edited'");
      run(fleet, 2, "undo", folder, "--to", "1").assertStopped(2, "--allow-edited");
      assertThat(fleet.nodes).allMatch(node -> node.ledger().size() == 3);

      fleet.node(1).byHand("CREATE VIEW in_the_way AS SELECT b FROM t");
      Cli failed = run(fleet, 1, "undo", folder, "--to", "0", "--allow-edited");
      assertThat(failed.at("/error/file") + ":" + failed.at("/error/line"))
          .endsWith("U2__column.sql:2");
      assertThat(fleet.nodes)
          .allMatch(node -> node.query("SELECT t FROM t").equals(List.of("(1,)")));
      assertThat(states(fleet, folder)).containsExactly("applied", "applied", "pending");

      fleet.node(1).byHand("DROP VIEW in_the_way");
      run(fleet, 0, "undo", folder, "--to", "0");
      assertThat(fleet.nodes).noneMatch(node -> node.has("t"));
    }
  }

  @Test
  void aDownPartInStepsIsResumedAndKeepsMigrateWaitingUntilThen() {
    Path folder =
        Folders.of(
            """
        1_t.sql | -- +goose NO TRANSACTION~-- +goose Up~CREATE TABLE t (a int);~CREATE TABLE u ();~-- +goose Down~DROP TABLE u;~COMMIT;~DROP TABLE t;""");
    try (Fleet fleet = Fleet.on(0, 2)) {
      run(fleet, 0, "migrate", folder);
      fleet.node(0).byHand("CREATE VIEW in_the_way AS TABLE t");
      assertThat(run(fleet, 1, "undo", folder, "--to", "0").at("/summary"))
          .contains("partly undone");
      run(fleet, 2, "migrate", folder).assertStopped(2, "run undo again");
      fleet.node(0).byHand("DROP VIEW in_the_way");
      run(fleet, 0, "undo", folder, "--to", "0");
      run(fleet, 0, "migrate", folder);
      assertThat(fleet.nodes).allMatch(node -> node.has("t") && node.has("u"));
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"--import", "--baseline=2"})
  void aFlagThatStaysInADeployScriptDoesNotRecordAnUndoneFileAgain(String flag) {
    Path folder =
        Folders.of(
            "1_t.up.sql | CREATE TABLE t ()\n1_t.down.sql | DROP TABLE t\n2_u.up.sql | CREATE TABLE u ()\n2_u.down.sql | DROP TABLE u");
    try (Fleet fleet = Fleet.on(0, 2)) {
      fleet.nodes.forEach(
          node ->
              node.byHand(
                  "CREATE TABLE t ()",
                  "CREATE TABLE u ()",
                  "CREATE TABLE schema_migrations AS SELECT 2::bigint AS version, false AS dirty"));
      run(fleet, 0, "migrate", folder, flag);
      run(fleet, 0, "undo", folder, "--to", "0");
      assertThat(fleet.nodes).noneMatch(node -> node.has("t"));
      run(fleet, 0, "migrate", folder, flag);
      assertThat(fleet.nodes).allMatch(node -> node.has("t") && node.has("u"));
    }
  }

  @Test
  void migrateTriesTheFirstPendingFileWithItsOwnDownPart() {
    Path folder = Folders.of(FLYWAY + "\nbeforeMigrate.sql | CREATE TABLE IF NOT EXISTS called ()");
    try (Fleet fleet = Fleet.on(0, 2)) {
      run(fleet, 0, "migrate", folder, "--schema", "app", "--target", "1");
      assertThat(run(fleet, 0, "migrate", folder, "--canary", "b", "--dry-run").at("/state"))
          .isEqualTo("rehearsed");
      Cli trial = run(fleet, 0, "migrate", folder, "--canary", "b");
      assertThat(trial.at("/state") + trial.at("/id") + trial.json().path("deferred"))
          .isEqualTo("trialV2__column.sql[\"V3__row.sql\"]");
      assertThat(trial.at("/summary")).contains("V3__row.sql stays pending");
      assertThat(fleet.nodes)
          .extracting(node -> node.columns("app.t").size())
          .containsExactly(1, 2);
      assertThat(run(fleet, 0, "migrate", folder, "--canary", "b", "--timeout", "30s").at("/id"))
          .as("a pipeline's second run")
          .isEqualTo("V2__column.sql");
      run(fleet, 2, "undo", folder, "--to", "0").assertStopped(2, "on trial");

      assertThat(run(fleet, 0, "migrate", folder, "--canary", "a").err())
          .contains("is on trial on b already");
      assertThat(fleet.text("migrate", folder.toString(), "--list").out()).contains("on trial");
      Canaries.cancel(fleet, "V2__column.sql");
      assertThat(fleet.nodes)
          .extracting(node -> node.columns("app.t").size())
          .containsExactly(1, 1);
      Canaries.approve(fleet, run(fleet, 0, "migrate", folder, "--canary", "b").at("/id"))
          .assertCommitted();
      run(fleet, 0, "migrate", folder);
      assertThat(fleet.node(1).query("SELECT t FROM app.t t")).containsExactly("(1,)", "(3,3)");
      fleet.assertAlike();
    }
  }

  @Test
  void liquibaseSetsAreUndoneInTurnAlthoughTheyHaveOneRank() {
    String log =
        "c.sql | --liquibase formatted sql"
            + Stream.of("a", "b", "c")
                .map(
                    name ->
                        "~--changeset me:"
                            + name
                            + "~CREATE TABLE "
                            + name
                            + " ();~--rollback DROP TABLE "
                            + name
                            + ";")
                .collect(Collectors.joining());
    Path folder = Folders.of(log);
    try (Fleet fleet = Fleet.on(0)) {
      run(fleet, 0, "migrate", folder);
      run(fleet, 2, "undo", Folders.of(log.replaceFirst("~--changeset me:c.*", "")), "--to", "me:a")
          .assertStopped(2, "the folder lacks them");

      ObjectNode body = JsonNodeFactory.instance.objectNode();
      ArrayNode files = body.putArray("files");
      JsonNode history =
          Http.json(fleet.server + "/v1/fleets/" + fleet.name + "/migrations").path("migrations");
      Stream.of(2, 1)
          .forEach(
              i ->
                  files.add(
                      ((ObjectNode) history.get(i))
                          .retain("key", "name", "rank", "checksum")
                          .put("sql", "DROP TABLE " + "abc".charAt(i))));
      ((ObjectNode) files.get(0)).put("checksum", "another");
      assertThat(
              Http.call(
                      fleet.server + "/v1/fleets/" + fleet.name + "/migrations/undo",
                      body.toString())
                  .statusCode())
          .isEqualTo(409);
      fleet.apply("TABLE b").assertCommitted();

      run(fleet, 0, "undo", folder, "--to", "me:a");
      assertThat(Stream.of("a", "b", "c").filter(fleet.node(0)::has)).containsExactly("a");
    }
  }

  @Test
  void whatRunsInEveryRunIsNotTriedAndAGivenUndoScriptRunsInTheFleetsSchema() {
    Path folder =
        Folders.of(
            """
      beforeMigrate.sql | CREATE TABLE IF NOT EXISTS first ()
      V1__t.sql | CREATE TABLE t ()
      afterMigrateApplied.sql | CREATE TABLE last ()""");
    try (Fleet fleet = Fleet.on(0, 2)) {
      run(
          fleet,
          0,
          "migrate",
          folder,
          "--schema",
          "app",
          "--canary",
          "a",
          "--undo",
          ScriptFiles.of("DROP TABLE t").toString());
      assertThat(Stream.of("app.first", "app.t", "app.last").filter(fleet.node(1)::has))
          .containsExactly("app.first");
      run(fleet, 3, "migrate", folder, "--timeout", "1ms");
      Canaries.approve(fleet, "V1__t.sql").assertCommitted();
      fleet.await("afterMigrateApplied.sql").assertCommitted();
      assertThat(fleet.nodes).allMatch(node -> node.has("app.t") && node.has("app.last"));
    }
  }

  @Test
  void inAFleetWithTenantsADownPartRunsWhereItsFileDid() {
    Path folder =
        Folders.of(
            """
        1_users.up.sql | CREATE TABLE users ()
        1_users.down.sql | DROP TABLE users
        2_plans.up.sql | -- lockstep: shared~CREATE TABLE plans ()
        2_plans.down.sql | DROP TABLE plans""");
    try (Fleet fleet = Fleet.on(0, 2)) {
      fleet.nodes.forEach(node -> node.byHand("CREATE SCHEMA t_1", "CREATE SCHEMA t_2"));
      fleet.declareTenants("t_*");
      run(fleet, 0, "migrate", folder);
      run(fleet, 0, "undo", folder, "--to", "0");
      assertThat(fleet.nodes)
          .noneMatch(node -> node.has("plans") || node.has("t_1.users") || node.has("t_2.users"));
    }
  }

  private static List<String> states(Fleet fleet, Path folder) {
    return run(fleet, 0, "migrate", folder, "--list")
        .json()
        .path("migrations")
        .findValuesAsText("state");
  }

  private static Cli run(Fleet fleet, int exit, String command, Path folder, String... flags) {
    Cli result = fleet.run(Cli.join(new String[] {command, folder.toString()}, flags));
    assertThat(result.exit()).as(result.toString()).isEqualTo(exit);
    return result;
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void filesAreUndoneInTheReverseOfTheOrderInWhichTheyWereApplied(boolean imported) {
    String view = "%s.sql | CREATE OR REPLACE VIEW price AS SELECT %d AS cents\n";
    Path folder =
        Folders.of(
            view.formatted("V1__a", 1) + view.formatted("V3__c", 3) + view.formatted("U3__c", 1));
    try (Fleet fleet = Fleet.on(0, 2)) {
      Runnable migrate =
          imported
              ? () ->
                  fleet.nodes.forEach(
                      node -> RealTools.flyway(node, folder).outOfOrder(true).load().migrate())
              : () -> run(fleet, 0, "migrate", folder, "--out-of-order");
      migrate.run();
      Folders.add(folder, view.formatted("V2__b", 2) + view.formatted("U2__b", 3));
      migrate.run();
      run(fleet, 0, "migrate", folder, "--import");

      fleet
          .run("undo", folder.toString(), "--to", "2")
          .assertStopped(2, "were applied after V3__c.sql");
      assertThat(fleet.node(0).query("TABLE price")).containsExactly("2");
      run(fleet, 0, "undo", folder, "--to", "1");
      assertThat(fleet.nodes)
          .flatExtracting(node -> node.query("TABLE price"))
          .containsExactly("1", "1");
    }
  }

  @Test
  void aDownFileWithoutItsMigrationIsNamed() {
    try (Fleet fleet = Fleet.on(0)) {
      Path folder =
          Folders.of(
              "V1__a.sql | SELECT 1\nU1__a.sql | SELECT 1\nU2__b.sql | CREATE TABLE late ()");
      assertThat(run(fleet, 0, "migrate", folder).err())
          .contains("U2__b.sql is named as a down part")
          .doesNotContain("U1__a");
    }
  }
}
