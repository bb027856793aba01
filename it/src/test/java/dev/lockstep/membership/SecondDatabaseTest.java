package dev.lockstep.membership;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.events.EventLog;
import dev.lockstep.events.Topic;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Unchecked;
import dev.lockstep.harness.Wait;
import dev.lockstep.query.Journal;
import dev.lockstep.schemas.NodeMoved;
import dev.lockstep.schemas.Rival;
import dev.lockstep.worker.Worker;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A worker is started under a member's name, on a database that is not that member. */
@Tag("postgres")
class SecondDatabaseTest {
  @AutoClose private final Fleet fleet = Fleet.on(0, 1);
  private final Database second = Database.create(Cluster.server(2));

  @BeforeEach
  void createTable() {
    fleet.apply("CREATE TABLE t (a int)").assertCommitted();
  }

  @ParameterizedTest
  @ValueSource(strings = {"two-phase", "leased"})
  void aCopyIsNotAskedAndTheRealNoCounts(String mode) {
    fleet.node(1).dumpInto(second, true);
    fleet.node(1).byHand("INSERT INTO t VALUES (-1)");
    String before = second.dump() + second.ledger();
    Worker worker = fleet.worker("b", second.url());
    try (worker) {
      fleet.awaitNode("b", "reason", second.name());
      assertThat(
              fleet
                  .apply("ALTER TABLE t ADD CHECK (a > 0)", "--commit", mode)
                  .assertAborted("23514", 1)
                  .at("/error/node"))
          .isEqualTo("b");
      fleet.apply("CREATE INDEX CONCURRENTLY ON t (a)", "--commit", mode).assertCommitted();

      assertThat(fleet.nodes).allMatch(node -> node.has("t_a_idx"));
      assertThat(second.dump() + second.ledger()).isEqualTo(before);
      Cli doctor = fleet.text("doctor");
      assertThat(doctor.exit() + doctor.out())
          .startsWith("1")
          .contains("second worker", second.name());
      fleet.node(1).byHand("ALTER TABLE t ADD only_here int");
      assertThat(fleet.text("drift").out()).contains("only_here");
    }
    Wait.until("doctor is content", () -> fleet.run("doctor").exit() == 0);
  }

  @Test
  void anEmptyDatabaseEndsNoRoundAndGetsNoLedger() {
    fleet.installGate(0);
    String id = fleet.submit("ALTER TABLE t ADD b int; SELECT gate()", "--lock-budget", "10m");
    fleet.awaitStatus(id, "/nodes/1/state", "prepared");
    Worker worker = fleet.worker("b", second.url());
    try (worker) {
      fleet.awaitNode("b", "reason", second.name());
      fleet.openGate(0, false);
      assertThat(fleet.await(id).assertCommitted().at("/round")).isEqualTo("1");
      assertThat(fleet.node(1).columns("t")).contains("b");
      assertThat(second.query("SELECT 1 FROM pg_namespace WHERE nspname = 'lockstep'")).isEmpty();
    }
  }

  @Test
  void aCopyThatWasSeenBesideTheMemberGetsItsSeatOnlyOnRequest() {
    fleet.node(1).dumpInto(second, true);
    Worker worker = fleet.worker("b", second.url());
    try (worker) {
      Wait.until(
          "the copy is known for one",
          () ->
              Cluster.shared()
                  .orchestrator
                  .view()
                  .query(
                      fleet.name,
                      fleet -> fleet.node("b").rivals().stream().anyMatch(Rival::getConfirmed)));
      fleet.stopWorker(1);
      fleet.awaitNode("b", "next", "run: lockstep node resume");
      fleet.apply("CREATE TABLE u ()", "--retry-for", "2s").assertAborted();
      assertThat(second.has("u")).isFalse();

      fleet.alter("resume", "b", "--wait");
      fleet.apply("CREATE TABLE u ()").assertCommitted();
      assertThat(List.of(second.has("u"), fleet.node(1).has("u"))).containsExactly(true, false);
      assertThat(fleet.nodeReport("b").at("/database/name").asText()).isEqualTo(second.name());
      assertThat(journal())
          .anyMatch(
              fact ->
                  fact instanceof NodeMoved moved
                      && moved.getTo().getDatabase().equals(second.name()));
    }
  }

  @Test
  void aMembersOwnDatabaseIsNotAdoptedUnderAnotherName() {
    fleet.stopWorker(1);
    fleet.add(fleet.node(1), "--adopt");
    fleet.awaitNode("c", "reason", "leads to the database of node b");
    assertThat(fleet.node(1).query("SELECT DISTINCT node FROM lockstep.applied"))
        .containsExactly("b");
  }

  private List<Object> journal() {
    EventLog log = Cluster.shared().log;
    List<Object> facts = new ArrayList<>();
    Journal.read(
        log,
        fleet.name,
        0,
        Unchecked.get(() -> log.end(log.partition(Topic.JOURNAL, fleet.name))),
        entry -> facts.addAll(entry.getFacts()));
    return facts;
  }
}
