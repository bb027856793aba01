package dev.lockstep.scratch;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.input.Problem;
import dev.lockstep.input.Secrets;
import dev.lockstep.log.Threads;
import dev.lockstep.wire.Recording;
import dev.lockstep.wire.Wiretap;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The command that migrates, such as {@code python manage.py migrate}. */
public record UserCommand(List<String> words, Map<String, String> environment) {
  private static final Pattern RAILS = Pattern.compile("\\b(rails|rake) .*db:migrate");
  private static final int MOST_LINES = 100_000;
  private static final Duration LAST_LINES = Duration.ofSeconds(2);

  /** {@code lines} are the first that it has printed. */
  public record Ended(int exit, Recording recording, List<String> lines) {}

  /**
   * Runs it to its end on the scratch database, with nothing on its standard input.
   *
   * @param otherCounts as {@link Wiretap} takes them
   */
  public Ended run(ScratchServer server, Map<Integer, Long> otherCounts, Consumer<String> listener)
      throws IOException, InterruptedException {
    Path folder = Files.createTempDirectory("lockstep-command-");
    Path empty = folder.resolve("empty");
    Path schema = folder.resolve("schema");
    Stream.of(folder, empty, schema).forEach(path -> path.toFile().deleteOnExit());
    Files.createFile(
        empty, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
    try (Wiretap tap = new Wiretap(server.address(), otherCounts)) {
      ProcessBuilder builder = new ProcessBuilder(words).redirectErrorStream(true);
      builder.environment().clear();
      builder.environment().putAll(CommandVariables.of(environment, server, tap::port, empty));
      if (RAILS.matcher(String.join(" ", words)).find()) {
        // Rails would overwrite the project's schema file. Since version 8 it would also load that,
        // and not migrate.
        builder.environment().putIfAbsent("SCHEMA", schema.toString());
      }
      Process process = start(builder);
      Runtime.getRuntime().addShutdownHook(new Thread(() -> stop(process)));
      try {
        process.getOutputStream().close();
        Queue<String> lines = new LinkedBlockingQueue<>(MOST_LINES);
        Thread reader =
            Threads.daemon(
                "command",
                () ->
                    process
                        .inputReader(UTF_8)
                        .lines()
                        .map(line -> Secrets.mask(line.replace(server.password(), "***")))
                        .forEach(listener.andThen(lines::offer)));
        reader.start();
        int exit = process.waitFor();
        // A process that it has left behind may keep the pipe open.
        reader.join(LAST_LINES.toMillis());
        return new Ended(exit, tap.recording, List.copyOf(lines));
      } finally {
        stop(process);
      }
    }
  }

  private Process start(ProcessBuilder builder) {
    try {
      return builder.start();
    } catch (IOException e) {
      throw new Problem(
          "cannot run "
              + Secrets.mask(words.get(0))
              + ": "
              + Problem.rootMessage(e).replaceFirst("^error=\\d+, ", ""),
          e);
    }
  }

  private static void stop(Process process) {
    process.descendants().forEach(ProcessHandle::destroy);
    // Unlike the process, its handle leaves the pipe to its reader.
    process.toHandle().destroy();
  }
}
