package dev.lockstep.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.connection.NodeUrl;
import dev.lockstep.events.EventLog;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Wait;
import dev.lockstep.query.JournalView;
import dev.lockstep.round.Epochs;
import dev.lockstep.schemas.Cancelled;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.worker.Worker;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A process that serves every member may commit before the saga has told it to. */
class OneProcessTest {
  @AutoClose private final Fleet fleet = Fleet.on(0, 2);

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aCancelThatRacesTheLastVoteSplitsNothing(boolean cancelled) throws Exception {
    fleet.installGate(1);
    fleet.stopWorker(0);
    fleet.stopWorker(1);
    EventLog log = Cluster.shared().log;
    Worker both =
        new Worker(
            log,
            fleet.name,
            Map.of(
                "a",
                NodeUrl.parse(fleet.node(0).url(), Map.of()),
                "b",
                NodeUrl.parse(fleet.node(1).url(), Map.of())),
            Cluster::fail);
    try (both) {
      fleet.apply("SELECT 1").assertCommitted();
      String id = fleet.submit("CREATE TABLE u (); SELECT gate()");
      Wait.until("b is in the gate", () -> fleet.node(1).isRunning("gate()"));
      JournalView view = Cluster.shared().orchestrator.view();
      fleet.awaitStatus(id, "/nodes/0/state", "prepared");
      long saga = view.query(fleet.name, fleetView -> fleetView.saga(id).outline().getNumber());
      if (cancelled) {
        var unused = log.append(fleet.name, new Outcome("", new Cancelled(saga), Epochs.NONE));
      }
      fleet.openGate(1, false);
      boolean committed = fleet.await(id).exit() == 0;
      assertThat(committed || cancelled).isTrue();
      assertThat(fleet.nodes).allMatch(node -> node.has("u") == committed);
      assertThat(fleet.run("replay", "--all").exit()).isZero();
    }
  }
}
