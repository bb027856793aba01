package dev.lockstep.process;

import dev.lockstep.input.Problem;
import dev.lockstep.log.Threads;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Puts a file's changes into effect while the process runs. A change that is refused leaves things
 * as they were, and is tried again.
 */
public final class FileWatch implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(FileWatch.class);
  private static final Duration LOOK = Duration.ofMillis(500);
  private static final int LOOKS_BETWEEN_TRIES = 20;

  /** Reads the file, and throws a {@link Problem} if it refuses it. */
  public interface Reading {
    void apply() throws InterruptedException;
  }

  private final Path file;

  /** Null after a change that has failed, since a part of it may be in effect. */
  private @Nullable String applied;

  private @Nullable Thread thread;

  /** Make it before the file is first read, so that no change is missed. */
  public FileWatch(Path file) {
    this.file = file;
    applied = content();
  }

  /** A pipe can be read only once. */
  public void start(Reading reading) {
    if (Files.isRegularFile(file)) {
      thread = Threads.daemon("file-watch", () -> watch(reading));
      thread.start();
    }
  }

  private void watch(Reading reading) {
    String seen = content();
    String trouble = "";
    try {
      for (int stable = 0; ; Thread.sleep(LOOK.toMillis())) {
        String now = content();
        // An editor may be half-way through saving it, so it must be the same twice.
        stable = now.equals(seen) ? stable + 1 : 0;
        seen = now;
        if (!now.equals(applied) && stable % LOOKS_BETWEEN_TRIES == 1) {
          try {
            reading.apply();
            applied = now;
            LOG.info("{} has changed, and is in effect", file);
          } catch (Problem e) {
            applied = null;
            if (stable == 1 || !trouble.equals(e.getMessage())) {
              LOG.error("{} has changed, and is not in effect: {}", file, e.getMessage());
            }
            trouble = String.valueOf(e.getMessage());
          }
        }
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  /** Its time would miss a link that leads to another file now, as in a Kubernetes volume. */
  private String content() {
    try {
      return Files.isRegularFile(file)
          ? Files.readString(file, java.nio.charset.StandardCharsets.ISO_8859_1)
          : "";
    } catch (IOException unreadable) {
      return "";
    }
  }

  @Override
  public void close() {
    if (thread != null) {
      thread.interrupt();
      Threads.join(thread);
    }
  }
}
