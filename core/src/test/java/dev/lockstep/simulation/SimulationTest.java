package dev.lockstep.simulation;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * The three real deciders against modelled nodes and logs. {@code -Dlockstep.seed=N} runs one
 * schedule.
 */
class SimulationTest {
  private static final int SCHEDULES =
      Integer.getInteger(
          "lockstep.schedules", Boolean.getBoolean("lockstep.soak") ? 1_000_000 : 3000);

  @Test
  void isSafeUnderFaultsAndConvergesAfterThem() {
    Long only = Long.getLong("lockstep.seed");
    long first = Long.getLong("lockstep.part", 0) * SCHEDULES;
    Map<String, Integer> counts = new ConcurrentHashMap<>();
    (only == null ? LongStream.range(first, first + SCHEDULES).parallel() : LongStream.of(only))
        .forEach(seed -> run(seed, Mutation.NONE, counts));
    System.out.println(
        "Simulated " + (only == null ? SCHEDULES : 1) + " schedules: " + new TreeMap<>(counts));
    if (only == null) {
      assertThat(counts)
          .containsKeys(
              "re-runs",
              "nodes admitted",
              "verdicts followed",
              "queued rounds begun ahead of the saga",
              "rounds disturbed",
              "sagas passed",
              "stagings checked again",
              "builds evicted",
              "migrations made urgent",
              "upkeep cancelled",
              "sagas aborted",
              "verdicts read by workers",
              "seats refused",
              "votes stranded",
              "stranded votes ended",
              "sagas recovered",
              "catch-ups on a script from a ledger",
              "dumps loaded",
              "sagas held",
              "sagas scheduled",
              "migrations committed",
              "migrations undone",
              "trials begun",
              "trials approved",
              "later waves of nodes",
              "later waves of tenants",
              "waves failed",
              "waves taken back",
              "nodes left out",
              "sagas that left tenants out",
              "batches committed",
              "trials taken back",
              "trials taken back by hand",
              "canaries restored into their trial",
              "requests about tenants: ADD",
              "requests about tenants: REMOVE",
              "requests about tenants: CATCH_UP",
              "killed runs' votes committed",
              "killed runs' votes rolled back",
              "killed runs' jobs run again",
              "settlements killed");
    }
  }

  @ParameterizedTest
  // Too few schedules lose the vote for a later wave. A scenario does.
  @EnumSource(
      names = {"NONE", "A_LATER_WAVE_TRUSTS_THE_FIRST"},
      mode = EnumSource.Mode.EXCLUDE)
  void findsTheFaultWhenARuleIsBroken(Mutation mutation) {
    assertThatThrownBy(
            () -> LongStream.range(1, 10_000).forEach(seed -> run(seed, mutation, new HashMap<>())))
        .hasMessageContaining("seed")
        .rootCause()
        .message()
        .containsAnyOf(
            "one verdict",
            "every member's vote",
            "workers have begun",
            "never",
            "runs twice",
            "another has");
  }

  /** Most faults show in a small fleet; a few seeds stand for large ones. */
  private static void run(long seed, Mutation mutation, Map<String, Integer> counts) {
    int size = seed % 50_000 == 0 ? 1000 : seed % 1000 == 0 ? 50 : 1 + (int) (seed % 5);
    try {
      boolean aloud = Long.getLong("lockstep.seed") != null;
      if (seed % 7 == 6 && size <= 5) {
        KilledRuns runs = new KilledRuns(seed, size, mutation, counts);
        (aloud ? runs.aloud() : runs).run();
      } else {
        Simulation simulation = new Simulation(seed, size, mutation, counts);
        (aloud ? simulation.aloud() : simulation).run();
      }
    } catch (AssertionError | RuntimeException e) {
      throw new AssertionError("seed " + seed + ", " + size + " nodes: " + e, e);
    }
  }
}
