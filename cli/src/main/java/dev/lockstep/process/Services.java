package dev.lockstep.process;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.embedded.FullDisk;
import dev.lockstep.input.Problem;
import dev.lockstep.log.Threads;
import dev.lockstep.terminal.Exit;
import dev.lockstep.terminal.Stop;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The parts of a running process. They are closed in reverse order, on return, failure or a signal.
 */
public final class Services implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Services.class);

  /** What a command does with its services. */
  public interface Body {
    public int run(Services services) throws Exception;
  }

  private final Deque<AutoCloseable> started = new ArrayDeque<>();
  private final CompletableFuture<Void> failed = new CompletableFuture<>();
  private volatile @Nullable Path data;

  /** A signal interrupts the body, and the process ends only after everything has been closed. */
  public static int run(Body body) throws Exception {
    if (!Set.of("text", "json")
        .contains(requireNonNullElse(System.getenv("LOCKSTEP_LOG_FORMAT"), "text"))) {
      throw new Problem("LOCKSTEP_LOG_FORMAT is text or json");
    }
    Thread main = Thread.currentThread();
    AtomicBoolean signalled = new AtomicBoolean();
    Services services = new Services();
    CompletableFuture<Void> closed = new CompletableFuture<>();
    AtomicBoolean closing = new AtomicBoolean();
    Runtime.getRuntime()
        .addShutdownHook(
            new Thread(
                () -> {
                  signalled.set(true);
                  synchronized (closing) {
                    if (!closing.get()) {
                      main.interrupt();
                    }
                  }
                  closed.completeOnTimeout(null, 1, TimeUnit.MINUTES).join();
                }));
    try {
      return body.run(services);
    } catch (Exception e) {
      if (signalled.get()) {
        return Exit.DONE;
      }
      Optional<String> full = Optional.ofNullable(services.data).flatMap(FullDisk::at);
      if (full.isPresent()) {
        throw new Stop(Exit.FAILED, full.get(), null);
      }
      throw e;
    } finally {
      synchronized (closing) {
        closing.set(true);
        Thread.interrupted();
      }
      services.close();
      closed.complete(null);
    }
  }

  public synchronized <T extends AutoCloseable> T add(T service) {
    started.push(service);
    return service;
  }

  /** If the process fails while this folder's disk is full, it says that. */
  void writesTo(Path folder) {
    data = folder;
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
}
