package dev.lockstep.benchmark;

import static org.junit.jupiter.params.provider.Arguments.arguments;

import java.io.File;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.flywaydb.core.Flyway;

/**
 * Flyway with 16 threads, as a program. It uses nothing else of this project, so that it can have a
 * class path of its own.
 */
final class FlywayCommand {
  private FlywayCommand() {}

  /** Takes the role, the folders and the nodes' URLs. */
  public static void main(String[] arguments) throws Exception {
    java.util.logging.LogManager.getLogManager().reset();
    String[] locations =
        Stream.of(arguments[1].split(File.pathSeparator))
            .map(folder -> "filesystem:" + folder)
            .toArray(String[]::new);
    ExecutorService threads = Executors.newFixedThreadPool(16);
    try {
      for (Future<?> node :
          Stream.of(arguments)
              .skip(2)
              .map(
                  url ->
                      threads.submit(
                          () ->
                              Flyway.configure()
                                  .dataSource(url, arguments[0], "")
                                  .locations(locations)
                                  .load()
                                  .migrate()))
              .toList()) {
        node.get();
      }
    } finally {
      threads.shutdown();
    }
  }
}
