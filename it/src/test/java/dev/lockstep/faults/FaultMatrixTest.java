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
import java.util.Optional;
import java.util.Queue;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Records a healthy saga between a worker and PostgreSQL, then runs it again with a fault at each
 * of its requests. The soak takes every fault. The quick form takes every third path, and every
 * forty-first of their faults.
 */
@Tag("postgres")
@Tag("superuser")
@Tag("long")
class FaultMatrixTest {
  private static final Logger LOG = LoggerFactory.getLogger(FaultMatrixTest.class);
  private static final int FLEETS = 8;
  private static final int STRIDE = Needs.SOAK ? 1 : Integer.getInteger("lockstep.stride", 41);

  /** A path takes long to record. Every change is among those that are left. */
  private static final int PATH_STRIDE =
      Needs.SOAK || Integer.getInteger("lockstep.stride") != null ? 1 : 3;

  private record Fault(
      MatrixFleet.Path path, MatrixFleet.Point point, Proxy.Fate fate, int statement) {}

  static Stream<List<MatrixChange>> changes() {
    List<MatrixChange> chosen =
        Optional.ofNullable(System.getProperty("lockstep.changes"))
            .map(names -> Stream.of(names.split(",")).map(MatrixChange::valueOf).toList())
            .orElse(List.of(MatrixChange.values()));
    Predicate<MatrixChange> alone =
        change -> Needs.SOAK || change.needsTenants() || change == MatrixChange.BACKFILL;
    return Stream.concat(
            Stream.of(chosen.stream().filter(alone.negate()).toList()),
            chosen.stream().filter(alone).map(List::of))
        .filter(changes -> !changes.isEmpty());
  }

  @ParameterizedTest
  @MethodSource("changes")
  void everyFaultEndsAllOrNothingExactlyOnceAndWithoutALeak(List<MatrixChange> changes) {
    inject(paths(changes));
  }

  private static void inject(List<MatrixFleet.Path> paths) {
    MatrixChange first = paths.get(0).change();
    // A recording of several rounds has many more requests.
    int stride = first.isScoped() && PATH_STRIDE > 1 ? 3 * STRIDE : STRIDE;
    List<Fault> faults = new ArrayList<>();
    Unchecked.run(
        () -> {
          try (MatrixFleet fleet = new MatrixFleet(first)) {
            for (MatrixFleet.Path path : paths) {
              List<MatrixFleet.Point> points = fleet.record(path);
              assertThat(points).hasSizeGreaterThan(4);
              for (MatrixFleet.Point point : points) {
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
                .filter(i -> i % stride == 0)
                .mapToObj(faults::get)
                .toList());
    Map<String, Integer> counts = new ConcurrentHashMap<>();
    List<Throwable> failures = new CopyOnWriteArrayList<>();
    Unchecked.together(
        Collections.<Unchecked.Body>nCopies(
            Math.min(FLEETS, 1 + chosen.size() / 5), () -> work(first, chosen, counts, failures)));
    System.out.println(
        "Fault matrix of "
            + faults.size()
            + " faults, from "
            + first
            + " on; injected: "
            + new TreeMap<>(counts));
    assertThat(failures).extracting(Throwable::getMessage).isEmpty();
  }

  private static void work(
      MatrixChange first,
      Queue<Fault> faults,
      Map<String, Integer> counts,
      List<Throwable> failures)
      throws IOException {
    try (MatrixFleet fleet = new MatrixFleet(first)) {
      for (Fault fault = faults.poll(); fault != null; fault = faults.poll()) {
        try {
          boolean cancelled =
              fleet.inject(fault.path(), fault.point(), fault.fate(), fault.statement());
          counts.merge(
              fault.fate()
                  + (cancelled && fault.fate() == Proxy.Fate.CANCEL_WHILE_RUNNING
                      ? " that hit"
                      : ""),
              1,
              Integer::sum);
          LOG.info("the fault matrix has {} faults to go", faults.size());
        } catch (AssertionError | RuntimeException e) {
          LOG.error("the fault matrix has failed at {}", fault, e);
          failures.add(new AssertionError(fault + ": " + e.getMessage(), e));
          return;
        }
      }
    } catch (RuntimeException leak) {
      // The leak that follows from a fault must not hide that fault.
      failures.add(leak);
    }
  }

  /** Of the urgent changes, one needs only the vote lane, and one a background lane of its own. */
  private static List<MatrixFleet.Path> paths(List<MatrixChange> changes) {
    List<MatrixFleet.Path> paths = new ArrayList<>();
    for (String mode :
        changes.contains(MatrixChange.NEW_TENANT)
            ? List.of("auto")
            : List.of("two-phase", "leased")) {
      for (boolean commits : List.of(true, false)) {
        changes.stream()
            .filter(change -> commits || change.mayAbort())
            .forEach(change -> paths.add(new MatrixFleet.Path(change, mode, commits, false)));
        Stream.of(MatrixChange.ALTER, MatrixChange.INDEX_SWAP)
            .filter(changes::contains)
            .forEach(change -> paths.add(new MatrixFleet.Path(change, mode, commits, true)));
      }
    }

    return IntStream.range(0, paths.size())
        .filter(i -> i % PATH_STRIDE == 0)
        .mapToObj(paths::get)
        .toList();
  }
}
