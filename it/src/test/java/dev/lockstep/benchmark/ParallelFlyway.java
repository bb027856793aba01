package dev.lockstep.benchmark;

import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Unchecked;
import java.io.File;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Stream;
import org.flywaydb.core.Flyway;

/** The peer of {@code lockstep migrate}, as a whole command: Flyway with 16 threads. */
final class ParallelFlyway {
  private ParallelFlyway() {}

  /** Runs it in a JVM of its own, and returns the milliseconds that it took. */
  static double run(String[] folders, List<Database> nodes) {
    return Bench.process(
        Stream.concat(
                Stream.of(
                    "java",
                    "-Dlogback.configurationFile="
                        + Path.of("src/test/resources/logback-peer.xml").toAbsolutePath(),
                    "-cp",
                    System.getProperty("java.class.path"),
                    ParallelFlyway.class.getName(),
                    Cluster.ROLE,
                    String.join(File.pathSeparator, folders)),
                nodes.stream()
                    .map(node -> "jdbc:postgresql://" + node.url().replaceFirst(".*@", "")))
            .toArray(String[]::new));
  }

  /** Takes the role, the folders and the nodes' URLs. */
  public static void main(String[] arguments) {
    String[] locations =
        Stream.of(arguments[1].split(File.pathSeparator))
            .map(folder -> "filesystem:" + folder)
            .toArray(String[]::new);
    Queue<String> left =
        new ConcurrentLinkedQueue<>(List.of(arguments).subList(2, arguments.length));
    Unchecked.together(
        Collections.nCopies(
            16,
            () -> {
              for (String url = left.poll(); url != null; url = left.poll()) {
                Flyway.configure()
                    .dataSource(url, arguments[0], "")
                    .locations(locations)
                    .load()
                    .migrate();
              }
            }));
  }
}
