package dev.lockstep.embedded;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.input.Problem;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveInputStream;
import org.tukaani.xz.XZInputStream;

/**
 * Finds PostgreSQL's programs: LOCKSTEP_PG_BIN, else the machine's own, else the ones that Lockstep
 * brings.
 */
public final class PostgresPrograms {
  private PostgresPrograms() {}

  /** The folder of initdb and pg_ctl. The bundled ones are unpacked under {@code scratch}. */
  public static Path find(Path scratch) throws IOException, InterruptedException {
    String chosen = System.getenv("LOCKSTEP_PG_BIN");
    if (chosen != null && !chosen.isEmpty()) {
      if (!Files.isExecutable(Path.of(chosen, "initdb"))) {
        throw new Problem("LOCKSTEP_PG_BIN names a folder without initdb: " + chosen);
      }
      return Path.of(chosen);
    }
    Optional<Path> installed = installed();
    return installed.isPresent() ? installed.get() : bundled(scratch);
  }

  /** pg_config also comes with the client libraries alone, and with versions that are too old. */
  private static Optional<Path> installed() throws InterruptedException {
    Programs.Result config = Programs.run(List.of("pg_config", "--bindir", "--version"));
    List<String> lines = config.output().lines().toList();
    boolean usable =
        config.succeeded()
            && lines.size() == 2
            && lines.get(1).matches("PostgreSQL (1[4-9]|[2-9]\\d).*")
            && Files.isExecutable(Path.of(lines.get(0), "initdb"));
    return usable ? Optional.of(Path.of(lines.get(0))) : Optional.empty();
  }

  public static Path bundled(Path scratch) throws IOException {
    Path home = scratch.toAbsolutePath().resolve("postgres-programs");
    if (!Files.exists(home)) {
      Path unpacking = Files.createDirectories(scratch.resolve("unpacking-" + UUID.randomUUID()));
      try (TarArchiveInputStream archive =
          new TarArchiveInputStream(new XZInputStream(new BufferedInputStream(archive())))) {
        for (TarArchiveEntry entry = archive.getNextEntry();
            entry != null;
            entry = archive.getNextEntry()) {
          Path file = entry.resolveIn(unpacking.toAbsolutePath().normalize());
          Files.createDirectories(entry.isDirectory() ? file : file.getParent());
          if (entry.isSymbolicLink()) {
            Files.createSymbolicLink(file, Path.of(entry.getLinkName()));
          } else if (entry.isFile()) {
            Files.copy(archive, file);
            file.toFile().setExecutable(true, false);
          }
        }
      }
      Files.move(unpacking, home);
    }
    return home.resolve("bin");
  }

  /** The build brings only its own platform's archive. */
  private static InputStream archive() {
    String platform =
        (System.getProperty("os.name").startsWith("Mac") ? "darwin" : "linux")
            + (System.getProperty("os.arch").equals("aarch64") ? "-arm_64" : "-x86_64");
    return Optional.ofNullable(
            PostgresPrograms.class.getResourceAsStream("/postgres-" + platform + ".txz"))
        .orElseThrow(
            () ->
                new Problem(
                    "no PostgreSQL found; install version 14 or newer, or set LOCKSTEP_PG_BIN to the folder of its initdb"));
  }

  /** The user's own folder, where a command that has no data folder keeps the bundled programs. */
  public static Path cache() {
    String chosen = requireNonNullElse(System.getenv("XDG_CACHE_HOME"), "");
    Path caches =
        chosen.isEmpty() ? Path.of(System.getProperty("user.home"), ".cache") : Path.of(chosen);
    return caches.resolve(
        "lockstep-" + PostgresPrograms.class.getPackage().getImplementationVersion());
  }
}
