package dev.lockstep.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.embedded.Ports;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Launched;
import dev.lockstep.harness.Remote;
import dev.lockstep.harness.Wait;
import dev.lockstep.setup.Services;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/**
 * A worker process for each node, and an orchestrator that can be killed. Each test begins with a
 * saga that waits at a gate, and three whose rounds are queued behind it.
 */
class QueuedRoundsTest {
  @AutoClose private static final Services SERVICES = new Services();
  private static List<Database> nodes;
  private static Launched orchestrator;
  private static Remote fleet;

  private final String name = Cluster.name("t");

  @BeforeAll
  static void start() {
    String kafka = "127.0.0.1:" + Ports.free();
    String listen = "127.0.0.1:" + Ports.free();
    nodes = List.of(Database.create(Cluster.server(0)), Database.create(Cluster.server(2)));
    SERVICES.add(new Launched("broker", "--listen", kafka, "--data", Cluster.folder().toString()));
    orchestrator =
        SERVICES.add(
            new Launched(
                "server",
                "--kafka",
                kafka,
                "--listen",
                listen,
                "--data",
                Cluster.folder().toString(),
                "--node=a",
                "--node=b"));
    SERVICES.add(new Launched("worker", "--kafka", kafka, "--node=a=" + nodes.get(0).url()));
    SERVICES.add(new Launched("worker", "--kafka", kafka, "--node=b=" + nodes.get(1).url()));
    fleet = new Remote("http://" + listen, "default");
    orchestrator.awaitOutput("ready at");
    fleet.apply("CREATE TABLE opened (gate text)").assertCommitted();
  }

  @BeforeEach
  void queue() {
    fleet.awaitNodes("active", "active");
    submit("first", waitingAt("first"));
    submit("second", "SELECT");
    submit("gated", waitingAt("gated"));
    submit("x", "CREATE TABLE " + name + "x ()");
    submit("y", "CREATE TABLE " + name + "y ()");
    submit("z", "CREATE TABLE " + name + "z ()");
    open("first");
    fleet.awaitStatus(name + "gated", "/state", "preparing");
  }

  @AfterEach
  void everyNodeHasOneOrderAndTheJournalReplays() {
    fleet.awaitNodes("active", "active");
    assertThat(nodes.get(0).ledger()).isEqualTo(nodes.get(1).ledger());
    assertThat(nodes).allMatch(node -> node.leaks("none").isEmpty());
    assertThat(fleet.run("replay", "--all").exit()).isZero();
  }

  @Test
  void theWorkersGoOnWithoutTheOrchestratorWhichThenAgrees() {
    orchestrator.kill();
    open("gated");
    Wait.untilAsserted(() -> nodes.forEach(node -> assertThat(made(node)).isEqualTo("xyz")));
    orchestrator.start();
    orchestrator.awaitOutput("ready at");
    Stream.of("x", "y", "z").forEach(saga -> fleet.await(name + saga).assertCommitted());
    assertThat(fleet.run("replay", name + "y").exit()).isZero();
  }

  @Test
  void aCancelOfAQueuedRoundTakesEffectWithoutWaitingForItsTurn() {
    assertThat(fleet.run("cancel", name + "y").exit()).isZero();
    fleet.await(name + "y").assertAborted();
    open("gated");
    fleet.await(name + "z").assertCommitted();
    nodes.forEach(node -> assertThat(made(node)).isEqualTo("xz"));
    assertThat(fleet.run("replay", name + "y").exit()).isZero();
  }

  @Test
  void aPausedNodeGetsNoneOfTheQueuedRounds() {
    fleet.alter("pause", "b");
    fleet.awaitNodes("active", "paused");
    open("gated");
    fleet.await(name + "z").assertCommitted();
    assertThat(nodes).extracting(this::made).containsExactly("xyz", "");
    fleet.alter("resume", "b", "--wait");
  }

  @Test
  void aQueuedRoundThatFailsOnOneNodeChangesNone() {
    nodes.get(1).byHand("CREATE SEQUENCE " + name + "y");
    open("gated");
    fleet.await(name + "y").assertAborted("42P07", 1);
    fleet.await(name + "z").assertCommitted();
    nodes.get(1).byHand("DROP SEQUENCE " + name + "y");
    nodes.forEach(node -> assertThat(made(node)).isEqualTo("xz"));
  }

  @Test
  void anUrgentSagaComesBeforeTheQueuedRounds() {
    fleet.submit("SELECT", "--id", name + "urgent", "--urgent");
    Wait.until(
        "the log has voided the queued rounds",
        () -> fleet.text("replay", name + "gated").out().contains("overtaken"));
    open("gated");
    fleet.await(name + "z").assertCommitted();
    assertThat(nodes.get(0).ledger())
        .endsWith(name + "gated", name + "urgent", name + "x", name + "y", name + "z");
  }

  private String made(Database node) {
    return Stream.of("x", "y", "z")
        .filter(table -> node.has(name + table))
        .collect(Collectors.joining());
  }

  private void submit(String id, String sql) {
    fleet.submit(sql, "--id", name + id, "--lock-budget", "1m");
  }

  private String waitingAt(String gate) {
    return "DO $$ BEGIN WHILE NOT EXISTS (SELECT FROM opened WHERE gate = '%s') LOOP PERFORM pg_sleep(0.02); END LOOP; END $$"
        .formatted(name + gate);
  }

  private void open(String gate) {
    nodes.forEach(node -> node.byHand("INSERT INTO opened VALUES ('" + name + gate + "')"));
  }
}
