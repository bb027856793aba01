package dev.lockstep.canary;

import static dev.lockstep.canary.Canaries.DOWN;
import static dev.lockstep.canary.Canaries.UP;
import static dev.lockstep.canary.Canaries.approve;
import static dev.lockstep.canary.Canaries.begin;
import static dev.lockstep.canary.Canaries.cancel;
import static dev.lockstep.canary.Canaries.runs;
import static dev.lockstep.canary.Canaries.submit;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Http;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A trial from its rehearsal to its approval or its cancel. */
@Tag("postgres")
class TrialTest {
  @ParameterizedTest
  @CsvSource({"true, b, 0 1+ 0", "false, c, 0 0 1+", "false, 'a,c', 1+ 0 1+"})
  void isOnItsCanariesAloneUntilItIsTakenBackOrApproved(
      boolean oneProcess, String canaries, String onTrial) {
    try (Fleet fleet = Canaries.fleet(oneProcess)) {
      begin(fleet, "bad", canaries, UP, DOWN);
      assertThat(runs(fleet)).isEqualTo(onTrial);
      assertThat(fleet.leaks()).as("no lock is held").isEmpty();
      assertThat(cancel(fleet, "bad").ofNodes("state")).containsOnly("clean");
      assertThat(runs(fleet)).isEqualTo("0 0 0");
      fleet.awaitActive();

      begin(fleet, "good", canaries, UP, DOWN);
      assertThat(approve(fleet, "good").assertCommitted().json().path("warnings")).isEmpty();
      fleet.add(Database.create(Cluster.server(0)));
      fleet.awaitActive();

      assertThat(runs(fleet)).isEqualTo("1+ 1+ 1+ 1+");
      assertThat(fleet.node(3).ledger()).containsExactly("table", "good");
      fleet.assertAlike();
      assertThat(fleet.run("replay", "--all").exit()).isZero();
      assertThat(fleet.text("replay", "bad").out())
          .contains("The replay matches", "commit on the canaries", "took the trial back");
    }
  }

  @Test
  void everyReportSaysThatTheCanaryIsAheadOnPurposeAndOtherChangesWait() {
    try (Fleet fleet = Canaries.fleet(false)) {
      String version = fleet.server + "/v1/fleets/" + fleet.name + "/version?wait=60s&trial=";
      CompletableFuture<JsonNode> begun = CompletableFuture.supplyAsync(() -> Http.json(version));
      assertThat(begin(fleet, "tried", "b", UP, DOWN).at("/summary"))
          .contains("on trial on b", "stays at version 1");
      assertThat(begun.join().toString())
          .startsWith(
              "{\"version\":1,\"trial\":{\"id\":\"tried\",\"version\":2,\"nodes\":[\"b\"],\"reshaped\":[\"public.t\"],\"wave\":{\"number\":1,");
      Cli nodes = fleet.run("nodes");
      assertThat(nodes.at("/version") + nodes.ofNodes("version") + nodes.ofNodes("trial"))
          .isEqualTo("1[1, 2, 1][null, tried, null]");
      Cli drift = fleet.run("drift");
      assertThat(drift.exit() + drift.at("/skipped/0/why"))
          .isEqualTo("0it is a canary, and has the change of trial tried");
      String labels = "{fleet=\"" + fleet.name + "\",node=\"b\"} ";
      assertThat(Http.call(fleet.server + "/metrics", null).body())
          .contains("lockstep_node_trial" + labels + "1.0", "lockstep_node_lag" + labels + "0.0");
      assertThat(fleet.run("doctor").exit()).isZero();

      fleet.submit("CREATE TABLE later ()", "--id", "later");
      fleet.submit("CREATE TABLE fix ()", "--id", "fix", "--urgent");
      fleet.add(Database.create(Cluster.server(0)));
      fleet.awaitNode("d", "version", "1");
      assertThat(
              fleet.run("status", "fix").at("/waitingFor")
                  + fleet.nodeReport("d").path("state").asText())
          .isEqualTo("triedjoining");

      CompletableFuture<JsonNode> ended =
          CompletableFuture.supplyAsync(() -> Http.json(version + "tried"));
      cancel(fleet, "tried");
      assertThat(ended.join().has("trial")).isFalse();
      fleet.await("later").assertCommitted();
      fleet.awaitActive();
      assertThat(fleet.node(3).ledger()).containsExactly("table", "fix", "later");
      fleet.assertAlike();
    }
  }

  @Test
  void aLateApprovalOfItsStartDoesNotEndATrial() {
    try (Fleet fleet = Canaries.fleet(true)) {
      begin(fleet, "tried", "b", UP, DOWN);
      fleet.run("approve", "tried", "--if-state", "begun").assertStopped(2, "held or trial");
      fleet.run("approve", "tried", "--if-state", "held").assertStopped(2, "is in the state trial");
      assertThat(Canaries.runs(fleet)).isEqualTo("0 1+ 0");
      fleet.run("approve", "tried", "--if-state", "Trial", "--wait").assertCommitted();
      assertThat(Canaries.runs(fleet)).isEqualTo("1+ 1+ 1+");
    }
  }

  @Test
  void nothingIsCommittedUnlessTheScriptAndTheWayBackAreProven() {
    try (Fleet fleet = Canaries.fleet(true)) {
      fleet.node(2).byHand("UPDATE t SET runs = -1");
      assertThat(
              submit(fleet, "elsewhere", "a", UP + ";\nALTER TABLE t ADD CHECK (runs > 0)", null)
                  .assertAborted("23514", 3)
                  .at("/error/node"))
          .isEqualTo("c");
      fleet.node(2).byHand("UPDATE t SET runs = 0");

      Cli broken =
          submit(fleet, "broken", "a", UP, "SELECT 1;\nALTER TABLE t DROP triedd").assertAborted();
      assertThat(broken.at("/error/sqlstate") + broken.at("/error/message"))
          .startsWith("42703the undo script, line 2: ");
      assertThat(
              submit(fleet, "partial", "a", UP + "; CREATE TABLE more ()", DOWN)
                  .assertAborted()
                  .at("/error/message"))
          .contains("differs in table public.more");
      Cli dry = submit(fleet, "dry", "a", UP, DOWN, "--dry-run");
      assertThat(dry.at("/state") + dry.at("/nodes/0/rehearsal/locks/0/object"))
          .isEqualTo("rehearsedpublic.t");
      assertThat(dry.err())
          .contains(
              "a cancel loses data on the canaries: the undo script drops column t.tried at line 1");

      submit(fleet, "r", "z", UP, DOWN).assertStopped(2, "has no node z");
      submit(fleet, "r", "a,b,c", UP, DOWN).assertStopped(2, "every member is a canary");
      submit(fleet, "r", "a", UP, "SELECT 'unclosed").assertStopped(2, "the undo script, line 1");
      submit(fleet, "r", "a", UP, "-- nothing")
          .assertStopped(2, "the undo script: the script is empty");
      submit(fleet, "r", "a", "CREATE ROLE r", null)
          .assertStopped(2, "belong to a PostgreSQL instance");
      submit(fleet, "r", "a", "SELECT 1; COMMIT; SELECT 2", null, "--steps")
          .assertStopped(2, "one transaction");
      submit(fleet, "r", "a", UP, DOWN, "--urgent").assertStopped(2, "cannot be urgent");
      fleet.apply(UP, "--undo", "down.sql").assertStopped(2, "--undo goes with --canary");
      assertThat(runs(fleet)).isEqualTo("0 0 0");
      assertThat(fleet.nodes).allMatch(node -> node.ledger().equals(List.of("table")));
    }
  }

  @Test
  void theUndoScriptIsRehearsedAsANewSessionWouldRunIt() {
    try (Fleet fleet = Canaries.fleet(true)) {
      fleet
          .apply(
              "CREATE TYPE mood AS ENUM (); CREATE TABLE parent (id int PRIMARY KEY); CREATE TABLE child (id int REFERENCES parent DEFERRABLE INITIALLY DEFERRED)")
          .assertCommitted();
      fleet.nodes.forEach(
          node ->
              node.execute(
                  "CREATE SCHEMA closed; CREATE TABLE closed.t (a int UNIQUE DEFERRABLE)"));
      begin(
          fleet,
          "rows",
          "a",
          "INSERT INTO parent VALUES (1); INSERT INTO child VALUES (1); SET search_path = nowhere",
          "DELETE FROM parent; DELETE FROM child");
      cancel(fleet, "rows");
      assertThat(fleet.node(0).query("TABLE parent")).isEmpty();

      assertThat(
              begin(fleet, "slow", "a", UP, "SELECT pg_sleep(60)", "--lock-budget", "200ms")
                  .at("/warnings/0"))
          .contains("its line 1 runs for longer than --lock-budget");
      approve(fleet, "slow").assertCommitted();

      fleet
          .apply(
              "CREATE TABLE parted (a int) PARTITION BY LIST (a); CREATE TABLE part PARTITION OF parted DEFAULT")
          .assertCommitted();
      assertThat(
              submit(
                      fleet,
                      "parted",
                      "a",
                      "CREATE INDEX CONCURRENTLY i ON parted (a)",
                      "DROP INDEX CONCURRENTLY i")
                  .assertAborted()
                  .at("/error/message"))
          .contains("cannot drop partitioned index");

      assertThat(
              begin(fleet, "enum", "a", "ALTER TYPE mood ADD VALUE 'sad'", "SELECT 'sad'::mood")
                  .at("/warnings/0"))
          .contains("has not rehearsed the undo script to its end");
      approve(fleet, "enum").assertCommitted();
      fleet.assertAlike();
    }
  }

  @Test
  void aFailureOfTheRestTakesItBack() {
    try (Fleet fleet = Canaries.fleet(false)) {
      begin(
          fleet,
          "tried",
          "c",
          UP + ";\nALTER TABLE t ADD CONSTRAINT positive CHECK (runs > 0)",
          "ALTER TABLE t DROP CONSTRAINT positive;" + DOWN);
      fleet.node(0).byHand("UPDATE t SET runs = -1");
      assertThat(approve(fleet, "tried").assertAborted("23514", 3).at("/summary"))
          .isEqualTo("The trial on c was withdrawn, and the fleet stayed at version 1.");
      assertThat(runs(fleet)).isEqualTo("-1 0 0");
      fleet.awaitActive();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"a", "b"})
  void theRestStayStagedSoThatTheApprovalOnlySwaps(String canary) {
    try (Fleet fleet = Fleet.on(0, 2)) {
      Database rest = fleet.node(canary.equals("a") ? 1 : 0);
      fleet
          .apply(
              "CREATE TABLE big (id int PRIMARY KEY, n int); INSERT INTO big SELECT i, i FROM generate_series(1, 500) i; CREATE INDEX old ON big (n)")
          .assertCommitted();
      String big = "SET lockstep.big_table = 0;\n";
      String up =
          big
              + "ALTER TABLE big ADD twice int; UPDATE big SET twice = 2 * n; ALTER TABLE big ALTER twice SET NOT NULL; CREATE INDEX new ON big (twice); DROP INDEX CONCURRENTLY old";
      String down = big + "CREATE INDEX CONCURRENTLY old ON big (n); ALTER TABLE big DROP twice";
      List<String> before = rest.contents("public");

      assertThat(
              begin(fleet, "first", canary, up, down, "--online")
                  .json()
                  .path("warnings")
                  .toString())
          .contains("its line 2 stages on a big table");
      cancel(fleet, "first");
      fleet.awaitActive();
      assertThat(fleet.nodes).allMatch(node -> node.contents("public").equals(before));

      begin(fleet, "second", canary, up, down, "--online");
      List<String> staged = rest.query("SELECT oid FROM pg_class WHERE relname = 'new'");
      assertThat(fleet.node(canary.equals("a") ? 0 : 1).leaks("none"))
          .as("the canary is swept")
          .isEmpty();
      approve(fleet, "second").assertCommitted();
      assertThat(rest.query("SELECT 'new'::regclass::oid")).hasSize(1).isEqualTo(staged);
      assertThat(rest.contents("public"))
          .isEqualTo(fleet.node(canary.equals("a") ? 0 : 1).contents("public"));
    }
  }

  @Test
  void runsInEachTenantOfItsCanaryAlsoInOneThatSignsUp() {
    try (Fleet fleet = Fleet.on(0, 2)) {
      fleet.nodes.forEach(node -> node.byHand("CREATE SCHEMA t_1", "CREATE SCHEMA t_2"));
      fleet.declareTenants("t_*");
      String tables = "SELECT schemaname FROM pg_tables WHERE tablename = 'users' ORDER BY 1";
      begin(fleet, "first", "a", "CREATE TABLE users (id int)", "DROP TABLE users");
      fleet.node(0).byHand("CREATE SCHEMA t_3");
      cancel(fleet, "first");
      assertThat(fleet.node(0).query(tables)).isEmpty();

      begin(fleet, "second", "a", "CREATE TABLE users (id int)", "DROP TABLE users");
      assertThat(fleet.node(1).query(tables)).isEmpty();
      assertThat(fleet.run("tenant", "add", "t_4", "--node", "a").exit()).isZero();
      assertThat(fleet.node(0).query(tables)).contains("t_4");
      assertThat(fleet.run("tenant", "add", "t_5", "--node", "b").exit()).isZero();
      fleet.node(0).byHand("CREATE SCHEMA t_6");
      approve(fleet, "second").assertCommitted();
      assertThat(fleet.run("tenant", "add", "t_6", "--node", "a").exit()).isZero();

      assertThat(fleet.node(0).query(tables)).containsExactly("t_1", "t_2", "t_3", "t_4", "t_6");
      assertThat(fleet.node(1).query(tables)).containsExactly("t_1", "t_2", "t_5");
      assertThat(fleet.run("drift").exit()).isZero();

      begin(fleet, "third", "b", "CREATE TABLE more ()", null);
      cancel(fleet, "third");
      fleet.node(1).byHand("DROP TABLE t_1.more, t_2.more");
      fleet.alter("add", "b", "--adopt");
      fleet.awaitNode("b", "reason", "its schema differs");
      fleet.node(1).byHand("DROP TABLE t_5.more");
      fleet.awaitActive();
    }
  }
}
