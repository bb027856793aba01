package dev.lockstep.scope;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.reason.Failures;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Exclusion;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Fault;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class FaultsTest {
  @Test
  void groupsErrorsThatDifferOnlyInTheirTenantAndCountsATargetOnce() {
    Faults faults =
        new Faults()
            .add(failure("t_1", "relation t_1.users does not exist"))
            .add(failure("t_2", "relation t_2.users does not exist"))
            .add(failure("t_3", "division by zero"))
            .add(failure("t_1", "division by zero"));
    assertThat(faults.list()).extracting(Fault::getCount).containsExactly(2, 1);
    assertThat(faults.exclusions(4, "phone"))
        .extracting(Exclusion::getTenants)
        .containsExactly(List.of("t_1", "t_2"), List.of("t_3"));
  }

  @Test
  void takesBoundedRoomAndStillCountsAll() {
    Faults faults = new Faults();
    IntStream.range(0, 20_000).forEach(i -> faults.add(failure("t_" + i, "bad row " + i)));
    assertThat(faults.count()).isEqualTo(20_000);
    assertThat(faults.list()).hasSize(51).flatExtracting(Fault::getTargets).hasSize(5000);
    assertThat(new Faults(faults.list()).count()).isEqualTo(20_000);
  }

  private static Failure failure(String tenant, String message) {
    return Failure.newBuilder(Failures.of(Cause.SCRIPT, "a", message)).setTenant(tenant).build();
  }
}
