package dev.lockstep.process;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.embedded.FullDisk;
import dev.lockstep.input.Problem;
import dev.lockstep.output.Exit;
import dev.lockstep.output.Stop;
import dev.lockstep.setup.Services;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;

/** A command's services, which are closed on return, failure or a signal. */
public final class Lifetime {
  /** What a command does with its services. */
  public interface Body {
    int run(Services services) throws Exception;
  }

  private Lifetime() {}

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
      Optional<String> full = services.folder().flatMap(FullDisk::at);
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
}
