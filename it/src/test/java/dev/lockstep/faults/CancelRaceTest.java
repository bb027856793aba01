package dev.lockstep.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Wait;
import dev.lockstep.round.Epochs;
import dev.lockstep.schemas.Cancelled;
import dev.lockstep.schemas.Outcome;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Workers commit before the saga has told them to, so they must see a cancel where it does. */
class CancelRaceTest {
  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aCancelThatRacesTheLastVoteSplitsNothing(boolean oneProcess) {
    try (Fleet fleet = Fleet.on(oneProcess, 0, 2)) {
      fleet.installGate(1);
      String id = fleet.submit("CREATE TABLE u (); SELECT gate()");
      Wait.until("b is in the gate", () -> fleet.node(1).isRunning("gate()"));
      fleet.awaitStatus(id, "/nodes/0/state", "prepared");
      long saga =
          Cluster.shared().orchestrator.view().query(fleet.name, view -> view.saga(id).number());
      var unused =
          Cluster.shared()
              .log
              .of(fleet.name)
              .append(new Outcome("", new Cancelled(saga), Epochs.NONE, -1L));
      fleet.openGate(1, false);
      boolean committed = fleet.await(id).exit() == 0;
      assertThat(fleet.nodes).allMatch(node -> node.has("u") == committed);
      assertThat(fleet.run("replay", "--all").exit()).isZero();
    }
  }
}
