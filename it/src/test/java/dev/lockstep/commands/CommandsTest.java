package dev.lockstep.commands;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.embedded.Ports;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Remote;
import dev.lockstep.harness.ScriptFiles;
import dev.lockstep.harness.Wait;
import dev.lockstep.input.Limits;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The client commands, against the real stack. */
class CommandsTest {
  @AutoClose private final Fleet fleet = Fleet.on(0, 2);

  @Test
  void aSagaGoesOnWithoutItsClientAndOthersQueueBehindIt() {
    fleet.installGate(1);
    String slow = fleet.submit("CREATE TABLE one (); SELECT gate()");
    String next = fleet.submit("ALTER TABLE one ADD a int");
    assertThat(fleet.run("status", next).at("/state")).isEqualTo("queued");
    Cli impatient = fleet.run("wait", slow, "--timeout", "200ms");
    assertThat(impatient.exit()).isEqualTo(3);
    assertThat(impatient.at("/state")).isEqualTo("preparing");
    assertThat(impatient.err())
        .contains("node b: preparing", "the id to ask about is " + slow)
        .doesNotContain("\033");
    fleet.openGate(1, false);
    Wait.until(
        "both are applied",
        () -> fleet.nodes.stream().allMatch(node -> node.ledger().equals(List.of(slow, next))));
    assertThat(fleet.await(next).assertCommitted().at("/version")).isEqualTo("2");
    assertThat(fleet.text("nodes").out())
        .contains("version 2")
        .containsPattern("a +active +2 .* two-phase")
        .containsPattern("b +active +2 .* leased");
  }

  @ParameterizedTest
  @ValueSource(strings = {"plain", "V1 größe/<b>?#%41+;'\\..\"$x"})
  void anIdStandsForOneScript(String id) {
    fleet.apply("CREATE TABLE t ();\n", "--id", id).assertCommitted();
    assertThat(fleet.apply("\uFEFFCREATE TABLE t ();\r\n", "--id", id).assertCommitted().at("/id"))
        .isEqualTo(id);
    fleet.apply("CREATE TABLE u ();", "--id", id).assertStopped(2, "another script");
    assertThat(fleet.nodes).allMatch(node -> node.ledger().equals(List.of(id)));
  }

  @Test
  void listsNewestFirstByStateAndPage() {
    assertThat(fleet.text("list").out()).contains("No sagas");
    for (int i = 1; i <= 5; i++) {
      fleet.apply("SELECT 1 / " + i % 2, "--id", "s" + i);
    }
    assertThat(fleet.run("list").json().findValuesAsText("id"))
        .containsExactly("s5", "s4", "s3", "s2", "s1");
    Cli page = fleet.run("list", "--state", "committed", "--limit", "1", "--offset", "1");
    assertThat(page.json().findValuesAsText("id")).containsExactly("s3");
    assertThat(page.at("/count")).isEqualTo("3");
    assertThat(fleet.run("list", "--state", "queued").at("/count")).isEqualTo("0");
    fleet.run("list", "--state", "done").assertStopped(2, "must be one of");
  }

  @Test
  void cancelInterruptsARunningStatementAndEmptiesAChain() {
    String running =
        fleet.submit(
            "CREATE TABLE t (); SELECT pg_sleep(600); COMMIT; CREATE TABLE u ()", "--steps");
    String queued = fleet.submit("CREATE TABLE v ()");
    String follower = fleet.submit("CREATE TABLE w ()", "--after", queued);
    Wait.until("it runs", () -> fleet.node(0).isRunning("pg_sleep(600)"));
    assertThat(fleet.run("cancel", queued).at("/state")).isEqualTo("aborted");
    assertThat(fleet.run("cancel", running).exit()).isZero();
    assertThat(fleet.await(running).assertAborted().at("/error/message")).contains("cancelled");
    assertThat(fleet.await(follower).assertAborted().at("/error/message"))
        .contains("did not commit");
    assertThat(fleet.nodes)
        .allMatch(node -> node.ledger().isEmpty() && !node.isRunning("pg_sleep(600)"));
    fleet.run("cancel", fleet.apply("SELECT 1").at("/id")).assertStopped(2, "too late");
    fleet.run("cancel", "unknown").assertStopped(2, "no saga");
  }

  @Test
  void cancelInterruptsAnIndexBuildAndABlockThatCatchesCancels() throws SQLException {
    fleet.apply("CREATE TABLE t (a int)").assertCommitted();
    String id;
    try (Connection writer = fleet.node(1).hold("INSERT INTO t VALUES (1)")) {
      id = fleet.submit("CREATE INDEX CONCURRENTLY i ON t (a)");
      Wait.until("it builds", () -> fleet.node(1).isRunning("CREATE INDEX"));
      assertThat(fleet.run("cancel", id).exit()).isZero();
      Wait.until("the build has stopped", () -> !fleet.node(1).isRunning("CREATE INDEX"));
      Database.execute(writer, "ROLLBACK");
    }
    fleet.await(id).assertAborted();
    assertThat(fleet.leaks()).isEmpty();
    String stubborn =
        fleet.submit(
            "DO $$ BEGIN LOOP BEGIN PERFORM pg_sleep(600); EXCEPTION WHEN query_canceled THEN END; END LOOP; END $$");
    Wait.until("it runs", () -> fleet.node(0).isRunning("query_canceled"));
    fleet.run("cancel", stubborn);
    fleet.await(stubborn).assertAborted();
    assertThat(fleet.nodes).noneMatch(node -> node.isRunning("query_canceled"));
  }

  @Test
  void badInputGetsOneClearMessageAndItsExitCode() {
    fleet.apply(ScriptFiles.of("")).assertStopped(2, "empty");
    fleet
        .apply(ScriptFiles.of("SELECT 1;\nSELECT 'open"))
        .assertStopped(2, "line 2: the quoted string");
    fleet.apply(ScriptFiles.of("\\i other.sql")).assertStopped(2, "unknown psql command \\i");
    fleet
        .apply(ScriptFiles.of(new byte[] {'-', '-', '\n', '-', '-', (byte) 0xe9, '\n'}))
        .assertStopped(2, "line 2: the script is not UTF-8");
    fleet.apply(ScriptFiles.of(new byte[Limits.SCRIPT_BYTES + 1])).assertStopped(2, "8 MiB");
    fleet.apply(Path.of("absent.sql")).assertStopped(2, "no such file");
    fleet.apply("SELECT 1", "--lock-timeout", "soon").assertStopped(2, "500ms");
    fleet.apply("SELECT 1", "--commit", "maybe").assertStopped(2, "two-phase");
    assertThat(
            fleet
                .apply("SELECT 1", "--nonsense")
                .assertStopped(2, "--nonsense")
                .at("/error/message"))
        .isNotEmpty();
    fleet.run("status", "unknown").assertStopped(2, "no saga unknown");
    new Remote(fleet.server, "typo").apply("SELECT 1").assertStopped(2, "has no nodes");
    new Remote("localhost", "default").run("nodes").assertStopped(2, "URL");
    Cli unanswered =
        new Remote("http://127.0.0.1:" + Ports.free(), "default")
            .apply("SELECT 1", "--id", "mine")
            .assertStopped(3, "the id to ask about is mine");
    assertThat(unanswered.at("/id")).isEqualTo("mine");
    assertThat(
            Cli.run("server", "--node", "a=postgres://u:sec#ret@db/app")
                .assertStopped(2, "node a: the URL")
                .err())
        .doesNotContain("sec");
    assertThat(fleet.run("list").at("/count")).isEqualTo("0");
  }

  @Test
  void takesAScriptOfExactlyTheLimit() {
    String head = "CREATE TABLE t AS SELECT length('";
    int length = Limits.SCRIPT_BYTES - head.length() - 2;
    fleet.apply(ScriptFiles.of(head + "x".repeat(length) + "')")).assertCommitted();
    assertThat(fleet.nodes).allMatch(node -> node.query("TABLE t").equals(List.of("" + length)));
  }

  @Test
  void neverShowsAPasswordOrPassesAnEscapeToTheTerminal() {
    for (String sql :
        List.of(
            "ALTER ROLE absent PASSWORD 'hunter2'",
            "ALTER ROLE absent PASSWORD hunter2",
            "ALTER ROLE absent PASSWORD 'hunter2")) {
      assertThat(fleet.text("submit", "--wait", "-c", sql).toString())
          .contains("***")
          .doesNotContain("hunter2");
      assertThat(Cli.run("plan", "--json", ScriptFiles.of(sql).toString()).toString())
          .contains("***")
          .doesNotContain("hunter2");
    }
    assertThat(fleet.text("submit", "--wait", "-c", "DO $$ BEGIN RAISE E'\\033[2J'; END $$").out())
        .contains("\\u001b[2J")
        .doesNotContain("\033");
  }

  @Test
  void planShowsTreatmentsWithoutAServer() {
    Cli plan = Cli.run("plan", "--json", ScriptFiles.ofCase("index-swap").toString());
    assertThat(plan.json().findValuesAsText("treatment"))
        .containsExactly("retired", "staged", "staged", "staged", "ordinary");
    Cli.run("plan", ScriptFiles.ofCase("index-after-change").toString())
        .assertStopped(2, "3 | CREATE INDEX CONCURRENTLY");
    assertThat(
            Cli.run("plan", "--steps", ScriptFiles.ofCase("index-after-change").toString()).out())
        .contains("2 steps");
  }
}
