package dev.lockstep.benchmark;

import static dev.lockstep.benchmark.Bench.median;
import static dev.lockstep.benchmark.Bench.millis;
import static dev.lockstep.benchmark.Bench.report;

import dev.lockstep.embedded.Ports;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Http;
import dev.lockstep.harness.Launched;
import dev.lockstep.harness.Remote;
import dev.lockstep.harness.Unchecked;
import java.sql.Connection;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Long histories and many fleets. */
class ScaleBenchmark {
  private static final Duration BUSY = Duration.ofSeconds(10);

  @AutoClose private final Bench bench = new Bench();

  @Test
  void aLongHistory() {
    Remote fleet = bench.serve(bench.nodes(1, 1));
    double[] shorter = afterMore(fleet, 0, 1000);
    double[] longer = afterMore(fleet, 1000, 10_000);
    List<String> figures = List.of("server start, ms", "status, ms", "list, ms", "resident MiB");
    IntStream.range(0, figures.size())
        .forEach(
            i ->
                report(
                    figures.get(i) + ", with 10,000 sagas", longer[i], "with 1,000", shorter[i]));
  }

  @Test
  void twentyFleetsOnTwoOrchestrators() throws Exception {
    String kafka = "127.0.0.1:" + Ports.free();
    bench.services.add(
        new Launched("broker", "--listen", kafka, "--data", Cluster.folder().toString()));
    List<Database> nodes = bench.nodes(21, 2);
    List<String> servers =
        List.of(
            bench.serve(List.of(), "--kafka", kafka).server,
            bench.serve(List.of(), "--kafka", kafka).server);
    List<Remote> fleets =
        IntStream.range(0, nodes.size())
            .mapToObj(i -> new Remote(servers.get(i % 2), "f" + i))
            .toList();
    IntStream.range(0, nodes.size())
        .forEach(i -> fleets.get(i).alter("add", "a=" + nodes.get(i).url(), "--wait"));
    fleets.get(20).apply("CREATE TABLE t (a int)").assertCommitted();
    keepBusy(fleets.subList(0, 20));
    List<Double> calm = keepBusy(fleets.subList(0, 20));
    Connection writer = nodes.get(20).hold("UPDATE t SET a = 1");
    try (writer) {
      fleets
          .get(20)
          .awaitStatus(
              fleets.get(20).submit("CREATE INDEX CONCURRENTLY ON t (a)"), "/state", "staging");
      report(
          "sagas of the slowest of 20 busy fleets",
          Collections.min(calm),
          "of the fastest",
          Collections.max(calm));
      report(
          "sagas of the median fleet beside an index build that hangs",
          median(keepBusy(fleets.subList(0, 20))),
          "without it",
          median(calm));
    }
  }

  private static List<Double> keepBusy(List<Remote> fleets) {
    List<Double> counts = new CopyOnWriteArrayList<>();
    Instant end = Instant.now().plus(BUSY);
    Unchecked.together(
        fleets.stream()
            .<Unchecked.Body>map(
                fleet ->
                    () ->
                        counts.add(
                            (double)
                                Stream.generate(() -> Bench.saga(fleet, "SELECT 1"))
                                    .takeWhile(took -> Instant.now().isBefore(end))
                                    .toList()
                                    .size()))
            .toList());
    return counts;
  }

  private double[] afterMore(Remote fleet, int from, int to) {
    Http.call(
        fleet.server + "/v1/fleets/default/migrations",
        IntStream.range(from, to)
            .mapToObj(
                n ->
                    "{\"key\": \"%1$d\", \"name\": \"%1$d\", \"rank\": \"%1$05d\", \"checksum\": \"\", \"sql\": \"SELECT 1\"}"
                        .formatted(n))
            .collect(Collectors.joining(",", "{\"files\": [", "]}")));
    fleet.await("" + (to - 1)).assertCommitted();
    double start =
        median(
            3,
            () -> {
              bench.stopServer();
              return millis(
                  () -> {
                    bench.server.start();
                    bench.server.awaitOutput("ready at");
                  });
            });
    return new double[] {
      start,
      median(7, () -> Bench.command(fleet, "status", "7")),
      median(7, () -> Bench.command(fleet, "list")),
      bench.residentMebibytes()
    };
  }
}
