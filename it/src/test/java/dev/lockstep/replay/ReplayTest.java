package dev.lockstep.replay;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Fleet;
import dev.lockstep.sql.ScriptText;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * With {@code -Dlockstep.exports=DIR}, the sagas of each ending are also written there, to be kept
 * as regression tests.
 */
class ReplayTest {
  @AutoClose private final Fleet fleet = Fleet.on(0, 2);

  @TempDir Path folder;

  @BeforeEach
  void createTable() {
    fleet.apply("CREATE TABLE t (a int)", "--id", "first").assertCommitted();
  }

  @Test
  void explainsEveryEndingFromTheServerAndFromItsExport() throws Exception {
    fleet.node(1).byHand("INSERT INTO t VALUES (-1)");
    fleet.submit("CREATE INDEX CONCURRENTLY ON t (a)", "--id", "committed", "--hold");
    fleet.submit("SELECT 1;\nALTER TABLE t ADD CHECK (a > 0)", "--id", "failed");
    fleet.submit("SELECT 1", "--id", "orphaned", "--after", "failed");
    fleet.submit("ALTER TABLE t ADD b int", "--id", "rehearsed", "--dry-run");
    fleet.submit("CREATE TABLE u (); COMMIT; SELECT 1 / 0", "--id", "chain", "--steps");
    fleet.submit("DROP TABLE t", "--id", "cancelled", "--at", "2999-01-01T00:00Z");
    fleet.run("cancel", "cancelled");
    fleet.awaitStatus("committed", "/state", "held");
    assertThat(fleet.run("replay", "committed").at("/cause")).isEqualTo("Still held.");
    fleet.apply("ALTER TABLE t ADD fix int", "--id", "urgent", "--urgent").assertCommitted();
    fleet.run("approve", "committed");
    fleet.await("chain");
    Connection reader = fleet.node(0).hold("TABLE t");
    try (reader) {
      // The second round has all of --retry-for to open in, and its wait outlasts it.
      fleet
          .apply(
              "DROP TABLE t",
              "--id",
              "blocked",
              "--lock-timeout",
              "4s",
              "--retry-for",
              "4s",
              "--lock-budget",
              "1m")
          .assertAborted();
    }

    Map<String, String> causes =
        Map.of(
            "first",
            "Committed as version 1.",
            "committed",
            "Committed as version 3.",
            "urgent",
            "Committed as version 2.",
            "failed",
            "Aborted: node b, line 2, SQLSTATE 23514: check constraint",
            "orphaned",
            "Aborted: it comes after failed",
            "rehearsed",
            "Rehearsed and rolled back.",
            "chain",
            "Aborted: node",
            "cancelled",
            "Aborted: cancelled on request.",
            "blocked",
            "Aborted, after losing 2 rounds to pid");
    Path exports = Path.of(System.getProperty("lockstep.exports", folder.toString()));
    causes.forEach(
        (id, cause) -> {
          String file = exports.resolve(id + ".json").toString();
          Cli live = fleet.text("replay", id, "--export", file);
          assertThat(live.exit()).as(live.toString()).isZero();
          assertThat(live.out().lines().toList()).last().asString().startsWith(cause);
          assertThat(Cli.run("replay", "--file", file)).isEqualTo(new Cli(0, live.out(), ""));
        });
    assertThat(fleet.run("replay", "--all").json().toString())
        .contains("\"matches\":true", "\"sagas\":10");
    // Nothing of the sagas that ran while it waited, nor of their scripts.
    assertThat(fleet.run("replay", "orphaned").at("/inputs")).isEqualTo("2");
    assertThat(Files.readString(exports.resolve("committed.json"))).doesNotContain("DROP TABLE");
  }

  @Test
  void untilShowsTheStateThenAndNothingLater() {
    fleet.apply("SELECT 1 / 0", "--id", "x").assertAborted();
    Cli early = fleet.run("replay", "x", "--until", "1");
    assertThat(early.exit() + early.at("/after/saga/phase") + early.at("/after/fleet/version"))
        .isEqualTo("0PREPARING1");
    assertThat(early.out() + fleet.text("replay", "x", "--until", "1").out())
        .doesNotContainIgnoringCase("abort")
        .doesNotContain("division");
    assertThat(fleet.run("replay", "x", "--until", "999").at("/state")).isEqualTo("aborted");
  }

  @Test
  void anEditedExportDiffersAndABrokenOneIsRefused() throws IOException {
    fleet.node(1).byHand("INSERT INTO t VALUES (0)");
    fleet.apply("SELECT 'password=hunter2';\nSELECT 1 / a FROM t", "--id", "x").assertAborted();
    Path file = folder.resolve("x.json");
    fleet.run("replay", "x", "--export", file.toString());
    String json = Files.readString(file);
    assertThat(json)
        .doesNotContain(
            "hunter2", ScriptText.digest("SELECT 'password=hunter2';\nSELECT 1 / a FROM t"));
    for (int at :
        List.of(json.indexOf("division"), json.indexOf("division", json.indexOf("AbortDecided")))) {
      Cli edited = replay(json.substring(0, at) + "re" + json.substring(at));
      assertThat(edited.exit() + edited.out())
          .startsWith("1")
          .contains(
              "redivision by zero",
              "\n- AbortDecided.error.message",
              "\n+ AbortDecided.error.message");
    }
    assertThat(replay("\uFEFF" + json.replace("\n", "\r\n")).exit()).isZero();
    replay(json.substring(0, json.length() / 2)).assertStopped(2, "cut short");
    replay("{\"name\": \"a package\"}").assertStopped(2, "not a saga");
    replay(json.replaceFirst("\"OUTCOMES\"", "7")).assertStopped(2, "/source");
  }

  @Test
  void aReasonInOtherWordsIsNoDifference() throws IOException {
    fleet.apply("SELECT 1", "--id", "x", "--after", "absent").assertAborted();
    assertThat(fleet.run("status", "x").at("/error/code")).isEqualTo("after-unknown");
    Path file = folder.resolve("x.json");
    fleet.run("replay", "x", "--export", file.toString());
    String json = Files.readString(file);
    assertThat(json).contains("which is unknown", "after-unknown");
    assertThat(replay(json.replace("which is unknown", "of which nothing is known")).exit())
        .isZero();
    assertThat(replay(json.replace("after-unknown", "after-uncommitted")).exit()).isOne();
  }

  @Test
  void readsKafkaDirectly() {
    String kafka = Cluster.shared().log.settings().bootstrap();
    assertThat(Cli.run("replay", "first", "--kafka", kafka, "--fleet", fleet.name).out())
        .isEqualTo(fleet.text("replay", "first").out());
    assertThat(Cli.run("replay", "--all", "--kafka", kafka, "--fleet", fleet.name).out())
        .contains("matches", "1 saga");
  }

  private Cli replay(String json) throws IOException {
    return Cli.run(
        "replay", "--file", Files.writeString(folder.resolve("edited.json"), json).toString());
  }
}
