package dev.lockstep.connection;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.input.Durations;
import dev.lockstep.input.Problem;
import dev.lockstep.log.Threads;
import java.io.IOException;
import java.sql.SQLException;
import java.time.Duration;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/**
 * A shell command that prints a password, such as a cloud's short-lived token. It is run for each
 * new connection.
 */
record PasswordCommand(String command) {
  private static final Duration PATIENCE = Duration.ofSeconds(30);
  private static final int MOST_BYTES = 64 << 10;

  /**
   * Neither the command nor what it prints is repeated in an error, because any of it may be
   * secret.
   */
  String run() throws SQLException {
    try {
      Process process =
          new ProcessBuilder("sh", "-c", command)
              .redirectError(ProcessBuilder.Redirect.DISCARD)
              .start();
      try {
        process.getOutputStream().close();
        FutureTask<byte[]> output =
            new FutureTask<>(() -> process.getInputStream().readNBytes(MOST_BYTES));
        Threads.daemon("password", output).start();
        String password =
            new String(output.get(PATIENCE.toSeconds(), TimeUnit.SECONDS), UTF_8)
                .replaceFirst("\\R+\\z", "");
        if (!process.waitFor(1, TimeUnit.SECONDS) || process.exitValue() != 0) {
          throw failure(
              process.isAlive()
                  ? "does not end"
                  : "has ended with exit code " + process.exitValue());
        }
        if (password.lines().count() != 1) {
          throw failure("must print one line, and has printed " + password.lines().count());
        }
        return password;
      } finally {
        process.descendants().forEach(ProcessHandle::destroyForcibly);
        process.destroyForcibly();
      }
    } catch (TimeoutException e) {
      throw failure("has not ended within " + Durations.format(PATIENCE));
    } catch (IOException | ExecutionException e) {
      throw failure("cannot be run: " + Problem.rootMessage(e));
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw failure("was interrupted");
    }
  }

  private static SQLException failure(String what) {
    return new SQLException("its passwordCommand " + what + "; run it by hand to see why", "08001");
  }

  @Override
  public String toString() {
    return "passwordCommand";
  }
}
