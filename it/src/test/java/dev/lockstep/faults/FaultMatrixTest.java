package dev.lockstep.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Needs;
import dev.lockstep.harness.Proxy;
import dev.lockstep.harness.Unchecked;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * Records a healthy saga between a worker and PostgreSQL, then runs it again with a fault at each
 * of its requests. The quick form takes every nineteenth fault; the soak takes all.
 */
@Tag("postgres")
@Tag("superuser")
class FaultMatrixTest {
  private static final int LANES = 16;
  private static final int STRIDE = Needs.SOAK ? 1 : 19;

  private record Fault(Lane.Path path, Lane.Point point, Proxy.Fate fate, int statement) {}

  @Test
  void everyFaultEndsAllOrNothingExactlyOnceAndWithoutALeak() {
    List<Fault> faults = new ArrayList<>();
    Unchecked.run(
        () -> {
          try (Lane lane = new Lane()) {
            for (Lane.Path path : paths()) {
              List<Lane.Point> points = lane.record(path);
              assertThat(points).hasSizeGreaterThan(4);
              for (Lane.Point point : points) {
                Stream.of(
                        Proxy.Fate.CUT_BEFORE,
                        Proxy.Fate.CUT_AFTER,
                        Proxy.Fate.CANCEL_WHILE_RUNNING)
                    .forEach(fate -> faults.add(new Fault(path, point, fate, 0)));
                IntStream.rangeClosed(1, point.request().split(Proxy.SEPARATOR, -1).length)
                    .forEach(
                        statement -> {
                          faults.add(
                              new Fault(path, point, Proxy.Fate.CANCEL_AT_START, statement - 1));
                          faults.add(new Fault(path, point, Proxy.Fate.CUT_WITHIN, statement));
                        });
              }
            }
          }
        });
    Queue<Fault> chosen =
        new ConcurrentLinkedQueue<>(
            IntStream.range(0, faults.size())
                .filter(i -> i % STRIDE == 0)
                .mapToObj(faults::get)
                .toList());
    Map<String, Integer> counts = new ConcurrentHashMap<>();
    List<Throwable> failures = new CopyOnWriteArrayList<>();
    Unchecked.together(
        Collections.<Unchecked.Body>nCopies(LANES, () -> work(chosen, counts, failures)));
    System.out.println(
        "Fault matrix of " + faults.size() + " faults; injected: " + new TreeMap<>(counts));
    assertThat(failures).extracting(Throwable::getMessage).isEmpty();
  }

  private static void work(
      Queue<Fault> faults, Map<String, Integer> counts, List<Throwable> failures)
      throws IOException {
    try (Lane lane = new Lane()) {
      for (Fault fault = faults.poll(); fault != null; fault = faults.poll()) {
        try {
          boolean cancelled =
              lane.inject(fault.path(), fault.point(), fault.fate(), fault.statement());
          counts.merge(
              fault.fate()
                  + (cancelled && fault.fate() == Proxy.Fate.CANCEL_WHILE_RUNNING
                      ? " that hit"
                      : ""),
              1,
              Integer::sum);
        } catch (AssertionError | RuntimeException e) {
          failures.add(new AssertionError(fault + ": " + e.getMessage(), e));
          return;
        }
      }
    }
  }

  private static List<Lane.Path> paths() {
    return Stream.of(MatrixChange.values())
        .flatMap(
            change ->
                Stream.of("two-phase", "leased")
                    .flatMap(
                        mode ->
                            Stream.of(
                                new Lane.Path(change, mode, true),
                                new Lane.Path(change, mode, false))))
        .toList();
  }
}
