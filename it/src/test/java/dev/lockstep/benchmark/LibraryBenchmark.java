package dev.lockstep.benchmark;

import static dev.lockstep.benchmark.Bench.median;
import static dev.lockstep.benchmark.Bench.millis;
import static dev.lockstep.benchmark.Bench.report;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.api.Configuration;
import dev.lockstep.api.Lockstep;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Folders;
import dev.lockstep.harness.Unchecked;
import dev.lockstep.migrate.RealTools;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * The library beside Flyway's API, in milliseconds. Each call is configured anew, as at a start.
 */
class LibraryBenchmark {
  private static final int WARMING = 30;
  private static final int RUNS = 31;

  @AutoClose private final Bench bench = new Bench();

  @ParameterizedTest
  @CsvSource({"1, true", "16, true", "1, false", "16, false"})
  void inAWarmJvm(int count, boolean withHistory) {
    Path later = Folders.of("V99990101000000__table.sql | CREATE TABLE later (id int)");
    String[] folders =
        Cli.join(withHistory ? MigrateBenchmark.history() : new String[0], later.toString());
    List<Database> nodes = bench.nodes(count, 4);
    List<Database> byFlyway = bench.nodes(count, 4);
    Unchecked.Body ours = () -> lockstep(nodes, folders);
    Unchecked.Body theirs = () -> flyway(byFlyway, folders);
    Stream.of(ours, theirs).forEach(Unchecked::run);
    Stream.concat(nodes.stream(), byFlyway.stream())
        .forEach(node -> node.execute("VACUUM ANALYZE"));

    List<List<Double>> times = Stream.<List<Double>>generate(ArrayList::new).limit(4).toList();
    for (int run = 1; run <= WARMING + RUNS; run++) {
      Folders.add(
          later,
          "V99990101000000." + run + "__column.sql | ALTER TABLE later ADD c" + run + " int");
      for (int call = 0; call < 4; call++) {
        times.get(call).add(millis(call % 2 == 0 ? ours : theirs));
      }
    }
    assertThat(Stream.concat(nodes.stream(), byFlyway.stream()))
        .allMatch(node -> node.columns("later").size() == WARMING + RUNS + 1);
    List<Double> medians =
        times.stream().map(each -> median(each.subList(WARMING, each.size()))).toList();
    String what =
        "the library on " + count + " nodes, " + (withHistory ? "long" : "short") + " history, ";
    report(what + "one pending file", medians.get(0), "Flyway", medians.get(1));
    report(what + "nothing to do", medians.get(2), "Flyway", medians.get(3));
  }

  private static void lockstep(List<Database> nodes, String[] folders) {
    Configuration configuration = Lockstep.configure().locations(folders);
    nodes.forEach(node -> configuration.node(node.name(), node.url()));
    configuration.load().migrate();
  }

  private static void flyway(List<Database> nodes, String[] folders) {
    String[] locations =
        Stream.of(folders).map(folder -> "filesystem:" + folder).toArray(String[]::new);
    Unchecked.together(
        nodes.stream()
            .<Unchecked.Body>map(
                node ->
                    () ->
                        RealTools.flyway(node, Path.of(folders[0]))
                            .locations(locations)
                            .load()
                            .migrate())
            .toList());
  }
}
