package dev.lockstep.harness;

import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Assumptions;

/**
 * What some tests need beyond Java and Maven. Where it is absent they skip, unless
 * LOCKSTEP_NO_SKIPS is set.
 */
public final class Needs {
  /** Whether the long forms run. */
  public static final boolean SOAK = Boolean.getBoolean("lockstep.soak");

  private Needs() {}

  public static void that(boolean present, String what) {
    assertThat(present || System.getenv("LOCKSTEP_NO_SKIPS") == null)
        .as("this run must have " + what)
        .isTrue();
    Assumptions.assumeTrue(present, "needs " + what);
  }

  public static String program(String name) {
    Path program = Cluster.programs().resolve(name);
    that(Files.isExecutable(program), name + " beside initdb");
    return program.toString();
  }

  public static Path onPath(String name) {
    Optional<Path> program =
        Stream.of(System.getenv("PATH").split(File.pathSeparator))
            .map(folder -> Path.of(folder, name))
            .filter(Files::isExecutable)
            .findFirst();
    that(program.isPresent(), name + " on the PATH");
    return program.orElseThrow();
  }

  public static Path sample(String name) {
    Path sample =
        Path.of(requireNonNullElse(System.getenv("LOCKSTEP_SAMPLES"), "/nonexistent"), name);
    that(Files.exists(sample), name + " under LOCKSTEP_SAMPLES");
    return sample;
  }

  /** The launcher of the release that wrote this format. */
  public static Path release(int format) {
    String variable = "LOCKSTEP_FORMAT_" + format;
    Path launcher =
        Path.of(requireNonNullElse(System.getenv(variable), "/nonexistent"), "lockstep");
    that(Files.isExecutable(launcher), "a built checkout of format " + format + " in " + variable);
    return launcher;
  }
}
