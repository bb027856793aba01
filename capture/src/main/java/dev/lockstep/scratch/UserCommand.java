package dev.lockstep.scratch;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.input.Problem;
import dev.lockstep.input.Secrets;
import dev.lockstep.wire.Recording;
import dev.lockstep.wire.Wiretap;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** The command that migrates, such as {@code python manage.py migrate}. */
public record UserCommand(List<String> words, Map<String, String> environment) {
  private static final int MOST_LINES = 100_000;

  /** {@code lines} are the first that it has printed. */
  public record Ended(int exit, Recording recording, List<String> lines) {}

  /**
   * Runs it to its end on the scratch database, with nothing on its standard input.
   *
   * @param otherCounts as {@link Wiretap} takes them
   */
  public Ended run(ScratchServer server, Map<Integer, Long> otherCounts, Consumer<String> listener)
      throws IOException, InterruptedException {
    Path empty = Files.createTempFile("lockstep-", "");
    empty.toFile().deleteOnExit();
    try (Wiretap tap = new Wiretap(server.address(), otherCounts)) {
      ProcessBuilder builder = new ProcessBuilder(words).redirectErrorStream(true);
      builder.environment().clear();
      builder.environment().putAll(CommandVariables.of(environment, server, tap.port(), empty));
      Process process = start(builder);
      Runtime.getRuntime().addShutdownHook(new Thread(() -> stop(process)));
      try {
        process.getOutputStream().close();
        List<String> lines = new ArrayList<>();
        process
            .inputReader(UTF_8)
            .lines()
            .map(line -> Secrets.mask(line.replace(server.password(), "***")))
            .forEach(
                line -> {
                  listener.accept(line);
                  if (lines.size() < MOST_LINES) {
                    lines.add(line);
                  }
                });
        return new Ended(process.waitFor(), tap.recording, lines);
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
    process.destroy();
  }
}
