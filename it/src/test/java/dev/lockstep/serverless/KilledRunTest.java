package dev.lockstep.serverless;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Folders;
import dev.lockstep.harness.Launched;
import dev.lockstep.harness.Proxy;
import dev.lockstep.harness.Wait;
import dev.lockstep.log.Threads;
import dev.lockstep.session.Fence;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * A run is killed with node b behind a proxy. The next has nothing of it but what the nodes hold,
 * not even the script.
 */
@Tag("deployment")
class KilledRunTest {
  private static final String SCRIPT =
      "CREATE INDEX CONCURRENTLY by_n ON log (n); INSERT INTO log VALUES (1); ALTER TABLE log ADD CHECK (n > 0)";

  private final Nodes nodes = Nodes.on(0, 1);
  private final Path next = Folders.of("V1__next.sql | SELECT 1");
  @AutoClose private final Proxy proxy = new Proxy(nodes.get(1));

  @BeforeEach
  void createTable() {
    nodes.all().forEach(node -> node.byHand("CREATE TABLE log (n int)"));
  }

  @Test
  void aLostLeaseIsRunAgainOnceItsDataAllows() {
    killAt("COMMIT" + Proxy.SEPARATOR, () -> nodes.get(0).has("by_n"));
    Wait.until("the kill has released the locks", () -> !nodes.get(1).holdsVote());
    nodes.get(1).byHand("INSERT INTO log VALUES (-1)");
    nodes
        .migrate(next)
        .assertStopped(1, "fails when it is run again on node b, line 1, SQLSTATE 23514");
    nodes.get(1).byHand("DELETE FROM log");
    assertThat(nodes.apply(next).err()).contains("ran killed again");
    assertApplied("killed", "V1__next.sql");
  }

  @Test
  void noRunGoesOnWithoutANodeThatAKilledOneMayHaveChanged() {
    nodes.apply(next);
    killAt("COMMIT" + Proxy.SEPARATOR, () -> nodes.get(0).has("by_n"));
    nodes.migrate(next, "--without", "a").assertStopped(2, "a may have committed");
    assertThat(nodes.get(1).ledger()).containsExactly("V1__next.sql");
    nodes.apply(next);
    assertApplied("V1__next.sql", "killed");
  }

  @Test
  void aRunGoesOnWithoutANodeThatDiedInTheLastOne() {
    String a = Nodes.flag("a", nodes.get(0));
    nodes.apply(next);
    Folders.add(next, "V2__log.sql | " + SCRIPT);
    Proxy.Hold hold = proxy.hold("INSERT INTO log");
    try (Launched run =
        new Launched("migrate", next.toString(), a, "--node=b=" + proxy.url(), "--retry-for=1s")) {
      hold.awaitReached();
      proxy.unplug(true);
      hold.release(Proxy.Fate.CUT_BEFORE);
      assertThat(run.awaitExit().exit()).isNotZero();
    }
    Cli without = Cli.run("migrate", next.toString(), a, "--without=b");
    assertThat(without.exit()).as(without.toString()).isZero();
    nodes.apply(next);
    assertApplied("V1__next.sql", "V2__log.sql");
  }

  @Test
  void aPreparedVoteIsCommittedIfAnotherNodeHasCommitted() {
    killAt("COMMIT PREPARED", () -> nodes.get(0).has("by_n"), "--commit", "two-phase");
    assertThat(nodes.get(1).holdsVote()).isTrue();
    nodes.migrate(next, "--check").assertStopped(1, "the last run did not finish");
    nodes.run("drift").assertStopped(1, "the last run did not finish");
    // A pipeline repeats the command, with no id.
    assertThat(nodes.run("submit", "-c", SCRIPT).assertCommitted().at("/id")).isEqualTo("killed");
    assertApplied("killed");
  }

  @Test
  void aPreparedVoteIsRolledBackOnlyWhenEveryMemberHasBeenRead() {
    killAt(
        "PREPARE TRANSACTION",
        () ->
            !nodes
                .get(0)
                .query("SELECT gid FROM pg_prepared_xacts WHERE database = current_database()")
                .isEmpty(),
        "--commit",
        "two-phase",
        "--lock-budget",
        "10m");
    Cli.run("node", "remove", "b", Nodes.flag("a", nodes.get(0)))
        .assertStopped(2, "cannot be decided");
    assertThat(nodes.get(0).holdsVote()).isTrue();
    assertThat(nodes.apply(next).err())
        .contains("rolled back the vote", "dropped what had been staged");
    nodes.assertLevel("V1__next.sql");
    nodes.assertEach("SELECT count(*) || ' ' || (to_regclass('by_n') IS NULL) FROM log", "0 true");
  }

  @Test
  void aStatementDoesNotKeepItsLocksAfterAKillAndASignalCleansUp() {
    String slow = "CREATE INDEX CONCURRENTLY by_n ON log (n); LOCK log; SELECT pg_sleep(600)";
    for (String signal : List.of("KILL", "TERM")) {
      try (Launched run =
          new Launched(Cli.join(new String[] {"submit", "-c", slow}, nodes.flags()))) {
        Wait.until(
            "it runs",
            () -> nodes.all().stream().allMatch(node -> node.isRunning("pg_sleep(600)")));
        run.signal(signal);
        assertThat(run.awaitExit().exit()).isNotZero();
      }
      Wait.until(
          "it has stopped",
          () -> nodes.all().stream().noneMatch(node -> node.isRunning("pg_sleep(600)")));
    }
    nodes.assertLevel();
    nodes.assertEach("SELECT unfinished FROM lockstep.serverless", "f");
  }

  @Test
  void aBackfillGoesOnWhereEachNodeWasKilled() throws SQLException {
    nodes
        .all()
        .forEach(
            node ->
                node.byHand(
                    "ALTER TABLE log ADD id int PRIMARY KEY",
                    "INSERT INTO log SELECT 0, generate_series(1, 100)"));
    Path folder =
        Folders.of(
            "V1__count.sql | -- lockstep: batch 7~UPDATE log SET n = n + 1;~ALTER TABLE log ADD CHECK (n = 1)");
    try (Connection application = nodes.get(1).hold("SELECT FROM log WHERE id = 50 FOR UPDATE");
        Launched run =
            new Launched(Cli.join(new String[] {"migrate", folder.toString()}, nodes.flags()))) {
      Wait.until(
          "one node is done, and the other at the row",
          () ->
              nodes.all().stream()
                  .flatMap(node -> node.query("SELECT sum(n) FROM log").stream())
                  .toList()
                  .equals(List.of("100", "49")));
      run.kill();
      Database.execute(application, "COMMIT");
    }
    nodes.apply(folder);
    nodes.assertEach("SELECT n || ' ' || count(*) FROM log GROUP BY n", "1 100");
    nodes.assertEach("TABLE lockstep.backfills");
  }

  @Test
  void aRepeatedChainDoesNotSayThatNothingOfItsBackfillWasApplied() {
    nodes
        .all()
        .forEach(
            node ->
                node.byHand(
                    "ALTER TABLE log ADD id int PRIMARY KEY",
                    "INSERT INTO log VALUES (0, 1), (0, 2)"));
    String[] submit = {
      "submit",
      "--id",
      "chain",
      "-c",
      "CREATE TABLE other ();\n-- lockstep: batch 1\nUPDATE log SET n = 1 / (2 - id)"
    };
    nodes.run(submit).assertAborted();
    assertThat(nodes.run(submit).at("/summary"))
        .contains("1 step committed", "what it has done stays");
    nodes.assertEach("SELECT sum(n) FROM log", "1");
  }

  /** The claim is on the worker's connection, so both must come back. */
  @Test
  void aRunOutlivesTheEndOfItsConnectionsAndStillKeepsAnotherWaiting() throws SQLException {
    CompletableFuture<Cli> first;
    CompletableFuture<Cli> second;
    Connection gate = nodes.get(1).hold("LOCK log");
    try (gate) {
      first =
          CompletableFuture.supplyAsync(
              () -> nodes.run("submit", "--id", "first", "-c", "INSERT INTO log VALUES (1)"),
              body -> Threads.daemon("first", body).start());
      Wait.until("it waits for the lock", () -> nodes.get(1).isRunning("INSERT INTO log"));
      second =
          CompletableFuture.supplyAsync(
              () -> nodes.migrate(next), body -> Threads.daemon("second", body).start());
      assertThat(
              nodes
                  .get(1)
                  .query(
                      "SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory' AND classid = "
                          + Fence.RUN
                          + " AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"))
          .containsExactly("t");
    }
    first.join().assertCommitted();
    assertThat(second.join().exit()).as(second.join().toString()).isZero();
    nodes.assertLevel("first", "V1__next.sql");
    nodes.assertEach("SELECT n FROM log", "1");
  }

  @ParameterizedTest
  @CsvSource({"leased, COMMIT", "two-phase, COMMIT PREPARED"})
  void aRunThatAnotherHasOvertakenAtItsCommitDoesNotReportOne(String mode, String commit) {
    Nodes one = new Nodes(List.of(nodes.get(1)));
    Proxy.Hold hold = proxy.hold(mode.equals("leased") ? commit + Proxy.SEPARATOR : commit);
    try (Launched first =
        new Launched(
            "submit",
            "--id",
            "first",
            "--commit",
            mode,
            "-c",
            "INSERT INTO log VALUES (1)",
            "--node=a=" + proxy.url())) {
      hold.awaitReached();
      first.signal("STOP");
      hold.release(Proxy.Fate.CUT_BEFORE);
      nodes
          .get(1)
          .query(
              "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'lockstep'");
      one.apply(next);
      first.signal("CONT");
      first.awaitExit().assertStopped(1, "node a has changed while this run was cut off");
    }
    one.assertLevel("V1__next.sql");
    one.assertEach("TABLE log");
    one.assertEach("SELECT unfinished FROM lockstep.serverless", "f");
  }

  private void killAt(String request, Callable<Boolean> otherNode, String... flags) {
    Proxy.Hold hold = proxy.hold(request);
    try (Launched run =
        new Launched(
            Cli.join(
                new String[] {
                  "submit",
                  "--id",
                  "killed",
                  "-c",
                  SCRIPT,
                  Nodes.flag("a", nodes.get(0)),
                  "--node=b=" + proxy.url()
                },
                flags))) {
      hold.awaitReached();
      Wait.until("node a has got so far", otherNode);
      run.kill();
    }
    hold.release(Proxy.Fate.CUT_BEFORE);
  }

  private void assertApplied(String... sagas) {
    nodes.assertLevel(sagas);
    nodes.assertEach("SELECT n FROM log", "1");
    assertThat(nodes.get(1).dump()).isEqualTo(nodes.get(0).dump()).contains("by_n", "log_n_check");
  }

  @ParameterizedTest
  @ValueSource(strings = {"leased", "two-phase"})
  void theNextRunGoesOnWithTheBatchesThatAKillHasLeft(String mode) {
    Stream.of(1, 2, 3, 4).forEach(i -> nodes.get(0).byHand("CREATE SCHEMA t_" + i));
    nodes.get(0).byHand("CREATE SEQUENCE visits");
    nodes.get(1).byHand("CREATE SEQUENCE visits");
    nodes.run("submit", "-c", "CREATE TABLE runs (n int)", "--tenants", "t_*").assertCommitted();
    String counts =
        "SELECT concat((SELECT count(*) FROM t_1.runs), (SELECT count(*) FROM t_2.runs), (SELECT count(*) FROM t_3.runs), (SELECT count(*) FROM t_4.runs))";
    // The rehearsal passes t_3, and the real run stays there.
    String script =
        "INSERT INTO runs VALUES (1); DO $$ BEGIN IF current_schema = 't_3' THEN IF nextval('public.visits') = 2 THEN PERFORM pg_sleep(600); END IF; END IF; END $$";
    try (Launched run =
        new Launched(
            Cli.join(
                new String[] {"submit", "-c", script, "--tenant-batch", "2", "--commit", mode},
                nodes.flags()))) {
      Wait.untilAsserted(() -> assertThat(nodes.get(0).query(counts)).containsExactly("1100"));
      run.kill();
    }
    nodes.apply(next);
    assertThat(nodes.get(0).query(counts)).containsExactly("1111");
    assertThat(nodes.run("drift").exit()).isZero();
  }
}
