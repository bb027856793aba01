package dev.lockstep.embedded;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.input.Problem;
import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.util.List;

/** Runs other programs to their end. */
public final class Programs {
  /** Standard output and standard error together. */
  public record Result(boolean succeeded, String output) {}

  private Programs() {}

  public static Result run(List<String> command) throws InterruptedException {
    return run(command, "");
  }

  /** The input must be short. */
  static Result run(List<String> command, String input) throws InterruptedException {
    try {
      Process process =
          new ProcessBuilder(command).directory(new File("/")).redirectErrorStream(true).start();
      try (OutputStream in = process.getOutputStream()) {
        in.write(input.getBytes(UTF_8));
      }
      String output = new String(process.getInputStream().readAllBytes(), UTF_8);
      return new Result(process.waitFor() == 0, output);
    } catch (IOException e) {
      return new Result(false, Problem.rootMessage(e));
    }
  }
}
