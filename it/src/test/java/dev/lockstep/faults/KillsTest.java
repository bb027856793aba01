package dev.lockstep.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.embedded.Ports;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Deployment;
import dev.lockstep.harness.Deployment.Victim;
import dev.lockstep.harness.Http;
import dev.lockstep.harness.Launched;
import dev.lockstep.harness.Needs;
import dev.lockstep.harness.Proxy;
import dev.lockstep.harness.Remote;
import dev.lockstep.harness.ScriptFiles;
import dev.lockstep.harness.Wait;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * kill -9 and SIGSTOP on real processes. The quick form kills each victim in one phase; the soak,
 * in all.
 */
@Tag("deployment")
@Tag("soak")
class KillsTest {
  /** Each phase, with a request at which node b is held while the victim dies. */
  enum Moment {
    COMMITTING("COMMIT PREPARED"),
    PREPARING("PREPARE TRANSACTION"),
    STAGING("CREATE INDEX CONCURRENTLY"),
    COMPENSATING("DROP INDEX CONCURRENTLY IF EXISTS public.");

    final String request;

    Moment(String request) {
      this.request = request;
    }
  }

  @AutoClose private static final Deployment DEPLOYMENT = new Deployment();

  private final Remote fleet = DEPLOYMENT.fleet;
  private final List<Database> nodes = DEPLOYMENT.nodes;
  private final String table = Cluster.name("t");

  @BeforeEach
  void createTable() {
    fleet.awaitNodes("active", "active");
    fleet.apply("CREATE TABLE " + table + " (a int)").assertCommitted();
  }

  static Stream<Arguments> kills() {
    Map<Victim, Moment> quick =
        Map.of(
            Victim.ORCHESTRATOR,
            Moment.COMMITTING,
            Victim.WORKER,
            Moment.STAGING,
            Victim.BROKER,
            Moment.PREPARING,
            Victim.POSTGRES,
            Moment.COMPENSATING);
    return Stream.of(Victim.values())
        .flatMap(
            victim ->
                Stream.of(Moment.values())
                    .filter(moment -> Needs.SOAK || moment == quick.get(victim))
                    .map(moment -> Arguments.of(victim, moment)));
  }

  @ParameterizedTest
  @MethodSource("kills")
  void aKillInAnyPhaseEndsAllOrNothing(Victim victim, Moment moment) {
    boolean commits = moment != Moment.COMPENSATING;
    Proxy.Hold hold = DEPLOYMENT.proxy.hold(moment.request);
    String id = fleet.submit(change() + (commits ? "" : "; SELECT 1 / 0"));
    hold.awaitReached();
    DEPLOYMENT.kill(victim);
    hold.release(Proxy.Fate.PASS);
    DEPLOYMENT.restart(victim);
    assertThat(DEPLOYMENT.await(id).at("/state")).isEqualTo(commits ? "committed" : "aborted");
    assertApplied(id, commits);
  }

  @Test
  void aStandbyTakesOverFromAFrozenWorkerWhoseReturnHarmsNothing() {
    Launched standby = DEPLOYMENT.worker("a=" + nodes.get(0).url());
    standby.awaitOutput("standing by");
    Proxy.Hold hold = DEPLOYMENT.proxy.hold("PREPARE TRANSACTION");
    String id = fleet.submit(change(), "--lock-budget", "10m");
    fleet.awaitStatus(id, "/nodes/0/state", "prepared");
    DEPLOYMENT.workerA.signal("STOP");
    hold.release(Proxy.Fate.PASS);
    fleet.await(id).assertCommitted();
    DEPLOYMENT.workerA.signal("CONT");
    DEPLOYMENT.workerA.awaitOutput("standing by");
    standby.signal("TERM");
    standby.awaitExit();
    assertApplied(id, true);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void withTheOrchestratorDeadTheWorkersEndTheRoundAlone(boolean lastVoteArrives) {
    Proxy.Hold hold = DEPLOYMENT.proxy.hold("PREPARE TRANSACTION");
    String id = fleet.submit(change(), "--lock-budget", "3s");
    hold.awaitReached();
    Wait.until("a has voted", nodes.get(0)::holdsVote);
    DEPLOYMENT.kill(Victim.ORCHESTRATOR);
    if (lastVoteArrives) {
      hold.release(Proxy.Fate.PASS);
    }
    Wait.until("a has ended its vote", () -> !nodes.get(0).holdsVote());
    hold.release(Proxy.Fate.PASS);
    Wait.until(
        "b has ended its transaction",
        () ->
            nodes.get(1).leaks("none").stream().allMatch(leak -> leak.startsWith("lockstep_tmp")));
    assertThat(nodes.get(0).columns(table)).isEqualTo(nodes.get(1).columns(table));
    DEPLOYMENT.restart(Victim.ORCHESTRATOR);
    DEPLOYMENT.await(id).assertCommitted();
    assertApplied(id, true);
  }

  @Test
  void ofTwoOrchestratorsEitherMayDie() {
    int port = Ports.free();
    Remote other = new Remote("http://127.0.0.1:" + port, "default");
    try (Launched second = DEPLOYMENT.orchestrator(port)) {
      second.awaitOutput("ready at");
      Proxy.Hold hold = DEPLOYMENT.proxy.hold("CREATE INDEX CONCURRENTLY");
      String id = fleet.submit(change());
      assertThat(other.run("status", id).exit()).isZero();
      hold.awaitReached();
      DEPLOYMENT.kill(Victim.ORCHESTRATOR);
      hold.release(Proxy.Fate.PASS);
      other.await(id).assertCommitted();
      DEPLOYMENT.restart(Victim.ORCHESTRATOR);
      DEPLOYMENT.orchestrator.awaitOutput("ready at");
      second.kill();
      assertApplied(id, true);
    }
  }

  @Test
  void aTrialSurvivesTheKillOfEveryProcess() {
    Path undo =
        ScriptFiles.of(
            "DROP INDEX NAME_a; ALTER TABLE NAME DROP b; DELETE FROM NAME".replace("NAME", table));
    for (boolean approved : List.of(false, true)) {
      String id = fleet.apply(change(), "--canary", "b", "--undo", undo.toString()).at("/id");
      if (!approved) {
        Stream.of(Victim.values()).forEach(DEPLOYMENT::kill);
        Stream.of(Victim.POSTGRES, Victim.BROKER, Victim.WORKER, Victim.ORCHESTRATOR)
            .forEach(DEPLOYMENT::restart);
      }
      fleet.awaitStatus(id, "/state", "trial");
      assertThat(nodes).extracting(node -> node.has(table + "_a")).containsExactly(false, true);
      Proxy.Hold hold = DEPLOYMENT.proxy.hold("DELETE FROM lockstep.applied");
      Http.call(
          fleet.server + "/v1/fleets/default/sagas/" + id + (approved ? "/approve" : "/cancel"),
          "{}");
      hold.awaitReached();
      DEPLOYMENT.kill(Victim.WORKER);
      hold.release(Proxy.Fate.PASS);
      DEPLOYMENT.restart(Victim.WORKER);
      DEPLOYMENT.await(id);
      assertApplied(id, approved);
    }
  }

  private String change() {
    return "CREATE INDEX CONCURRENTLY NAME_a ON NAME (a); ALTER TABLE NAME ADD b int; INSERT INTO NAME VALUES (1)"
        .replace("NAME", table);
  }

  /** Also shows that the fleet works again. */
  private void assertApplied(String id, boolean applied) {
    fleet.apply("SELECT 1").assertCommitted();
    Wait.untilAsserted(() -> assertThat(DEPLOYMENT.leaks()).isEmpty());
    for (Database node : nodes) {
      assertThat(
              List.of(
                  node.has(table + "_a"),
                  node.columns(table).contains("b"),
                  node.ledger().contains(id)))
          .containsOnly(applied);
      assertThat(node.query("TABLE " + table)).hasSize(applied ? 1 : 0);
    }
    assertThat(nodes.get(0).ledger()).isEqualTo(nodes.get(1).ledger());
  }

  @Test
  void aCopyGoesOnAfterItsWorkerIsKilled() {
    String script =
        "SET lockstep.big_table = 0; ALTER TABLE NAME ALTER a TYPE bigint, ADD b int; UPDATE NAME SET b = a + 1; ALTER TABLE NAME ALTER b SET NOT NULL";
    fleet
        .apply(
            "ALTER TABLE NAME ADD PRIMARY KEY (a); INSERT INTO NAME SELECT generate_series(1, 500)"
                .replace("NAME", table))
        .assertCommitted();
    Proxy.Hold hold = DEPLOYMENT.proxy.hold("SET next_page");
    String id = fleet.submit(script.replace("NAME", table), "--online");
    hold.awaitReached();
    DEPLOYMENT.kill(Victim.WORKER);
    hold.release(Proxy.Fate.PASS);
    DEPLOYMENT.restart(Victim.WORKER);
    DEPLOYMENT.await(id).assertCommitted();
    Wait.untilAsserted(() -> assertThat(DEPLOYMENT.leaks()).isEmpty());
    assertThat(nodes)
        .allSatisfy(
            node ->
                assertThat(
                        node.query(
                            "SELECT pg_typeof(a) || ' ' || count(*) FROM "
                                + table
                                + " WHERE b = a + 1 GROUP BY pg_typeof(a)"))
                    .containsExactly("bigint 500"));
  }
}
