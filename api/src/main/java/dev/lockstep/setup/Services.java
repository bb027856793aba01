package dev.lockstep.setup;

import dev.lockstep.input.Problem;
import dev.lockstep.log.Threads;
import dev.lockstep.output.Exit;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The parts of a running process, or of one run. They are closed in reverse order. */
public final class Services implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Services.class);

  private final Deque<AutoCloseable> started = new ArrayDeque<>();
  private volatile @Nullable Path data;
  private final CompletableFuture<Void> failed = new CompletableFuture<>();

  public synchronized <T extends AutoCloseable> T add(T service) {
    started.push(service);
    return service;
  }

  /** For a background thread that cannot go on. */
  public void fail(Throwable error) {
    failed.completeExceptionally(error);
  }

  /** Returns only by throwing: when interrupted, or when a service has failed. */
  public int await() {
    try {
      failed.get();
      return Exit.DONE;
    } catch (InterruptedException e) {
      throw Threads.interrupted(e);
    } catch (ExecutionException e) {
      // Streams wraps what a processor throws.
      for (Throwable cause = e.getCause(); cause != null; cause = cause.getCause()) {
        if (cause instanceof Problem problem) {
          throw problem;
        }
      }
      throw new IllegalStateException(e.getCause());
    }
  }

  public boolean hasFailed() {
    return failed.isDone();
  }

  public void throwIfFailed() {
    if (hasFailed()) {
      await();
    }
  }

  @Override
  public synchronized void close() {
    while (!started.isEmpty()) {
      try {
        started.pop().close();
      } catch (Exception e) {
        LOG.warn("while stopping: {}", Problem.rootMessage(e));
      }
    }
  }

  /** If the process fails while this folder's disk is full, it says that. */
  public void writesTo(Path folder) {
    data = folder;
  }

  public Optional<Path> folder() {
    return Optional.ofNullable(data);
  }
}
