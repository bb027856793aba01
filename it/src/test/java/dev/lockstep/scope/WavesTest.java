package dev.lockstep.scope;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Http;
import dev.lockstep.harness.Layout;
import dev.lockstep.harness.ScriptFiles;
import dev.lockstep.harness.Wait;
import dev.lockstep.input.Durations;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Tag("postgres")
class WavesTest {
  @AutoClose private final Fleet fleet = Shops.on(Layout.SERVER);

  private Cli begin(String id, String script, String undo, String... flags) {
    Cli trial =
        fleet.apply(
            script,
            Cli.join(
                undo == null ? flags : Cli.join(flags, "--undo", ScriptFiles.of(undo).toString()),
                "--id",
                id));
    assertThat(trial.exit() + trial.at("/state")).as(trial.toString()).isEqualTo("0trial");
    return trial;
  }

  private Cli widen(String id, String to) {
    return fleet.run(
        "approve", id, "--to", to, "--wait", "--timeout", Durations.format(Wait.LIMIT));
  }

  private Cli cancel(String id) {
    assertThat(fleet.run("cancel", id).exit()).isZero();
    return fleet.await(id).assertAborted();
  }

  @Test
  void eachWaveAddsItsTenantsAndNoneRunsTheScriptTwice() {
    begin("w", Shops.UP, Shops.DOWN, "--canary-tenants", "t_2,t_9");
    assertThat(Shops.runs(fleet)).isEqualTo("0100000010");
    assertThat(Shops.inState(fleet, "ahead")).containsExactly("t_2", "t_9");
    Cli drift = fleet.run("drift");
    assertThat(drift.exit() + drift.at("/tenants/aheadCount")).as(drift.toString()).isEqualTo("02");
    JsonNode barrier = Http.json(fleet.server + "/v1/fleets/" + fleet.name + "/version");
    assertThat(barrier.at("/trial/nodes")).isEmpty();
    assertThat(barrier.at("/trial/wave/tenantsAhead").asInt()).isEqualTo(2);

    Shops.addTenant(fleet, "t_new", "a");
    assertThat(Shops.runs(fleet.node(0), "t_new")).isEqualTo("0");
    assertThat(fleet.run("tenant", "remove", "t_2").at("/error/message")).contains("canary");

    assertThat(widen("w", "t_1").at("/wave/number")).isEqualTo("2");
    assertThat(Shops.runs(fleet)).isEqualTo("1100000010");
    assertThat(widen("w", "t_1").at("/wave/number")).as("a wave that is repeated").isEqualTo("2");
    assertThat(widen("w", "b").exit()).isZero();
    assertThat(Shops.runs(fleet)).isEqualTo("1100001111");

    fleet.run("approve", "w", "--wait").assertCommitted();
    assertThat(Shops.runs(fleet) + Shops.runs(fleet.node(0), "t_new")).isEqualTo("11111111111");
    assertThat(Shops.inState(fleet, "active")).hasSize(11);
  }

  @Test
  void aSharePicksTheSameTenantsOnEveryNodeAndACancelTakesEveryWaveBack() {
    begin("one", Shops.UP, Shops.DOWN, "--canary-tenants", "20%");
    String first = Shops.runs(fleet);
    assertThat(first).matches("(?=.{10}$)0*10*10*").matches("(?=.{0,5}1).{6}.*1.*");
    assertThat(widen("one", "50%").at("/wave/tenantsAhead")).isEqualTo("5");
    assertThat(Shops.runs(fleet)).matches(first.replace('0', '.')).matches("(0*1){5}0*");

    assertThat(cancel("one").at("/warnings")).isEmpty();
    assertThat(Shops.runs(fleet)).isEqualTo("0000000000");
    assertThat(Shops.inState(fleet, "active")).hasSize(10);

    begin("two", Shops.UP, Shops.DOWN, "--canary-tenants", "20%", "--tenant-batch", "2");
    assertThat(Shops.runs(fleet)).isEqualTo(first);
    assertThat(widen("two", "100%").at("/state")).isEqualTo("trial");
    assertThat(Shops.runs(fleet)).isEqualTo("1111111111");
    cancel("two");
    assertThat(Shops.runs(fleet)).isEqualTo("0000000000");
    fleet.awaitActive();
  }

  @Test
  void aWaveThatFailsChangesNoneOfItsTenantsAndKeepsTheEarlierOnes() {
    assertThat(
            fleet
                .apply(Shops.UP, "--canary-tenants", "t_1,t_none")
                .assertAborted()
                .at("/error/message"))
        .contains("t_none");
    Shops.spoil(fleet, 2);
    fleet
        .apply(Shops.STRICT, "--canary-tenants", "t_2", "--leave-out-failed", "3")
        .assertAborted("23502", 3);
    Shops.mend(fleet, 2);
    begin("w", Shops.STRICT, null, "--canary-tenants", "t_1");
    Shops.spoil(fleet, 8);

    Cli failed = widen("w", "t_2,t_8");
    assertThat(failed.exit() + failed.at("/state") + failed.at("/wave/error/tenant"))
        .isEqualTo("1trialt_8");
    assertThat(widen("w", "t_typo").at("/wave/error/message")).contains("t_typo");
    assertThat(Shops.runs(fleet)).isEqualTo("1000000000");

    Shops.mend(fleet, 8);
    assertThat(widen("w", "t_2,t_8").exit()).isZero();
    assertThat(Shops.runs(fleet)).isEqualTo("1100000100");

    Shops.spoil(fleet, 4);
    failed = fleet.run("approve", "w", "--wait", "--timeout", Durations.format(Wait.LIMIT));
    assertThat(failed.exit() + failed.at("/state") + failed.at("/wave/error/tenant"))
        .isEqualTo("1trialt_4");
    assertThat(failed.at("/wave/tenantsAhead")).isEqualTo("3");
    assertThat(Shops.runs(fleet)).isEqualTo("1100000100");
    Shops.mend(fleet, 4);
    fleet.run("approve", "w", "--wait").assertCommitted();
    assertThat(Shops.runs(fleet)).isEqualTo("1111111111");
  }

  @Test
  void aTenantThatACancelCannotMakeLevelWaitsToBeAdoptedAndKeepsNoOther() {
    begin(
        "w",
        Shops.UP,
        "ALTER TABLE users ALTER email SET NOT NULL; ALTER TABLE users ALTER email DROP NOT NULL;\n"
            + Shops.DOWN,
        "--canary-tenants",
        "t_1,t_2,t_3,t_7");
    Shops.spoil(fleet, 2);
    fleet.node(1).byHand("ALTER SCHEMA t_7 RENAME TO away");
    fleet.node(0).byHand("ALTER TABLE t_3.users ADD stray int");

    assertThat(cancel("w").json().path("warnings").toString())
        .contains("has 2 tenants that the cancel", "was renamed");
    fleet.node(1).byHand("ALTER SCHEMA away RENAME TO t_7");
    assertThat(Shops.runs(fleet)).isEqualTo("0100001000");
    assertThat(Shops.inState(fleet, "unknown")).containsExactly("t_2", "t_3", "t_7");
    fleet.awaitActive();

    fleet.apply("INSERT INTO users VALUES (2, 'later', 0)").assertCommitted();
    fleet.node(0).byHand("ALTER TABLE t_2.users DROP phone", "UPDATE t_2.users SET runs = 0");
    assertThat(fleet.run("tenant", "add", "t_2", "--on", "a").exit()).isOne();
    assertThat(fleet.text("tenant", "list").out()).contains("adopt it with --at 1");
    assertThat(fleet.run("tenant", "add", "t_2", "--on", "a", "--adopt", "--at", "1").exit())
        .isZero();
    assertThat(
            fleet
                .node(0)
                .query("SELECT count(*) FROM t_2.users UNION ALL SELECT count(*) FROM t_3.users"))
        .containsExactly("2", "1");
  }

  @Test
  void whatIsStagedOrDroppedFollowsTheWaves() {
    fleet.apply("CREATE UNIQUE INDEX by_mail ON users (email)").assertCommitted();
    String indexes =
        "SELECT schemaname || ' ' || indexname FROM pg_indexes WHERE schemaname IN ('t_1', 't_2') AND indexname <> 'users_pkey' ORDER BY 1";
    begin(
        "w",
        "DROP INDEX CONCURRENTLY by_mail; CREATE UNIQUE INDEX CONCURRENTLY by_runs ON users (runs)",
        "DROP INDEX CONCURRENTLY by_runs; CREATE UNIQUE INDEX CONCURRENTLY by_mail ON users (email)",
        "--canary-tenants",
        "t_1");
    assertThat(fleet.node(0).query(indexes)).containsExactly("t_1 by_runs", "t_2 by_mail");
    fleet
        .node(1)
        .execute(
            "INSERT INTO t_7.users VALUES (2, 'no canary', 0); DELETE FROM t_7.users WHERE id = 2");
    assertThat(widen("w", "t_2").exit()).isZero();
    assertThat(fleet.node(0).query(indexes)).containsExactly("t_1 by_runs", "t_2 by_runs");
    cancel("w");
    assertThat(fleet.node(0).query(indexes)).containsExactly("t_1 by_mail", "t_2 by_mail");
    assertThat(Shops.inState(fleet, "active")).hasSize(10);
  }

  @Test
  void aSignUpOnACanaryNodeGetsTheChangeAndLosesItWithTheRest() {
    begin("w", Shops.UP, Shops.DOWN, "--canary", "a");
    Shops.addTenant(fleet, "t_here", "a");
    Shops.addTenant(fleet, "t_there", "b");
    assertThat(Shops.runs(fleet.node(0), "t_here") + Shops.runs(fleet.node(1), "t_there"))
        .isEqualTo("10");
    cancel("w");
    assertThat(Shops.runs(fleet) + Shops.runs(fleet.node(0), "t_here")).isEqualTo("00000000000");

    begin("again", Shops.UP, Shops.DOWN, "--canary", "a");
    Shops.addTenant(fleet, "t_late", "a");
    fleet.run("approve", "again", "--wait").assertCommitted();
    assertThat(
            Shops.runs(fleet)
                + Shops.runs(fleet.node(0), "t_late")
                + Shops.runs(fleet.node(1), "t_there"))
        .isEqualTo("111111111111");
  }

  @Test
  void nodesComeInWavesToo() {
    try (Fleet nodes = Fleet.on(true, 0, 1, 2, 0)) {
      nodes
          .apply("CREATE TABLE users (id int, runs int); INSERT INTO users VALUES (1, 0)")
          .assertCommitted();
      Supplier<String> runs =
          () ->
              nodes.nodes.stream()
                  .map(node -> Shops.runs(node, "public"))
                  .collect(Collectors.joining());
      Cli trial =
          nodes.apply(
              Shops.UP,
              "--id",
              "w",
              "--canary",
              "25%",
              "--undo",
              ScriptFiles.of(Shops.DOWN).toString());
      String first = runs.get();
      assertThat(trial.at("/canary/0")).isEqualTo(Fleet.nodeName(first.indexOf('1')));
      assertThat(first).matches("0*10*");
      nodes.run("approve", "w", "--to", "nobody").assertStopped(2, "no node nobody");
      nodes.run("approve", "w", "--to", "0%").assertStopped(2, "a share is above 0%");

      assertThat(nodes.run("approve", "w", "--to", "75%", "--wait").at("/state"))
          .isEqualTo("trial");
      assertThat(runs.get()).matches(first.replace('0', '.')).matches("1*01*");
      nodes.run("cancel", "w");
      nodes.await("w").assertAborted();
      assertThat(runs.get()).isEqualTo("0000");
      nodes.awaitActive();
    }
  }

  @ParameterizedTest
  @CsvSource({
    "'', --canary-tenants, t_1",
    "'', --canary, a",
    "CREATE TABLE older (), --canary-tenants, 100%"
  })
  void aFirstScriptOnTrialTellsWhetherTheTenantsBeganEmpty(
      String contents, String flag, String canary) {
    try (Fleet young = Fleet.on(0, 2)) {
      young.nodes.forEach(
          node -> node.byHand("CREATE SCHEMA t_1 " + contents, "CREATE SCHEMA t_2 " + contents));
      young.declareTenants("t_*");
      young.apply("CREATE TABLE users ()", "--id", "w", flag, contents.isEmpty() ? canary : "t_1");
      young.run("approve", "w", "--to", canary, "--wait");
      young.run("approve", "w", "--wait").assertCommitted();
      young.nodes.forEach(
          node ->
              assertThat(node.query("SELECT details -> 'partial' IS NULL FROM lockstep.applied"))
                  .containsExactly(contents.isEmpty() ? "t" : "f"));
      young.run("tenant", "add", "t_3", "--on", "a");
      assertThat(young.node(0).has("t_3.users")).isEqualTo(contents.isEmpty());
    }
  }

  /** As a backup from the middle of some batches leaves it. */
  @Test
  @Tag("long")
  void aTenantThatNoSagaKnowsToBeBehindCatchesUpOnceItsNodeHasConnected() {
    fleet.apply(Shops.UP).assertCommitted();
    fleet.stopWorker(0);
    fleet
        .node(0)
        .byHand(
            "SET search_path = t_2",
            Shops.DOWN,
            "UPDATE lockstep.tenants SET state = 'due', version = 1 WHERE name = 't_2'");
    assertThat(Shops.runs(fleet)).isEqualTo("1011111111");
    fleet.startWorker(0);
    Wait.untilAsserted(() -> assertThat(Shops.runs(fleet)).isEqualTo("1111111111"));
  }
}
