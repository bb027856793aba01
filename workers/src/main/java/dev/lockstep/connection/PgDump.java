package dev.lockstep.connection;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.input.Limits;
import dev.lockstep.log.Threads;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;

/** Runs {@code pg_dump} on a node. */
public final class PgDump {
  private PgDump() {}

  /** It could not be started. */
  public static final class Missing extends IOException {
    private Missing(IOException cause) {
      super(cause);
    }
  }

  /**
   * Stops reading just past {@link Limits#DUMP_BYTES}. An {@link IOException} has what pg_dump has
   * complained of.
   *
   * @param login libpq's variables
   */
  public static byte[] run(
      Path program, Map<String, String> login, List<String> options, Duration patience)
      throws IOException, TimeoutException {
    ProcessBuilder builder =
        new ProcessBuilder(Stream.concat(Stream.of(program.toString()), options.stream()).toList());
    builder.environment().keySet().removeIf(name -> name.startsWith("PG"));
    builder.environment().putAll(login);
    Process process;
    try {
      process = builder.start();
    } catch (IOException e) {
      throw new Missing(e);
    }
    try {
      FutureTask<byte[]> output =
          new FutureTask<>(() -> process.getInputStream().readNBytes(Limits.DUMP_BYTES + 1));
      FutureTask<byte[]> errors = new FutureTask<>(process.getErrorStream()::readAllBytes);
      Stream.of(output, errors).forEach(reading -> Threads.daemon("pg_dump", reading).start());
      byte[] text = output.get(patience.toNanos(), TimeUnit.NANOSECONDS);
      if (text.length <= Limits.DUMP_BYTES && process.waitFor() != 0) {
        throw new IOException(new String(errors.get(), UTF_8).strip());
      }
      return text;
    } catch (ExecutionException e) {
      throw new IOException(e.getCause());
    } catch (InterruptedException e) {
      throw Threads.interrupted(e);
    } finally {
      process.destroyForcibly();
    }
  }
}
