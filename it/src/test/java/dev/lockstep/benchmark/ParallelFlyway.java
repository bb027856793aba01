package dev.lockstep.benchmark;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Unchecked;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Runs {@link FlywayCommand} as the launcher runs Lockstep: with the same flags, only its own
 * libraries, and an archive of its classes.
 */
final class ParallelFlyway {
  private static final Path FOLDER = Unchecked.get(() -> Files.createDirectories(Cluster.folder()));
  private static final Path ARCHIVE = FOLDER.resolve("flyway.jsa");
  private static final String CLASS_PATH = Unchecked.get(ParallelFlyway::classPath);

  private ParallelFlyway() {}

  /** Returns the milliseconds that the whole command took. */
  static double run(String[] folders, List<Database> nodes) {
    if (!Files.exists(ARCHIVE)) {
      run("-XX:ArchiveClassesAtExit=" + ARCHIVE, folders, List.of(Database.oracle()));
    }
    return run("-XX:SharedArchiveFile=" + ARCHIVE, folders, nodes);
  }

  private static double run(String archive, String[] folders, List<Database> nodes) {
    String flags =
        Unchecked.get(() -> Files.readString(Path.of("../lockstep")))
            .replaceFirst("(?s).*?\njvm='(.*?)'.*", "$1");
    return Bench.process(
        Stream.of(
                Stream.of("java", archive, "-Xlog:disable"),
                Stream.of(flags.split(" ")),
                Stream.of(
                    "-cp",
                    CLASS_PATH,
                    FlywayCommand.class.getName(),
                    Cluster.ROLE,
                    String.join(File.pathSeparator, folders)),
                nodes.stream()
                    .map(node -> "jdbc:postgresql://" + node.url().replaceFirst(".*@", "")))
            .flatMap(part -> part)
            .toArray(String[]::new));
  }

  /** The archive takes classes only from jars. */
  private static String classPath() throws Exception {
    Path jar = FOLDER.resolve("command.jar");
    String classes =
        Path.of(FlywayCommand.class.getProtectionDomain().getCodeSource().getLocation().toURI())
            .toString();
    assertThat(
            java.util.spi.ToolProvider.findFirst("jar")
                .orElseThrow()
                .run(
                    System.out,
                    System.err,
                    "cf",
                    jar.toString(),
                    "-C",
                    classes,
                    FlywayCommand.class.getName().replace('.', '/') + ".class"))
        .isZero();
    return Stream.concat(
            Stream.of(jar.toString()),
            Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
                .filter(
                    entry ->
                        entry.matches(
                            ".*/(flyway|postgresql|jackson-(core|databind|annotations))-[^/]*jar")))
        .collect(Collectors.joining(File.pathSeparator));
  }
}
