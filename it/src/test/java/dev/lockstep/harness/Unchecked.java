package dev.lockstep.harness;

import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** Lets test helpers pass checked exceptions on. */
public final class Unchecked {
  /** Code that may throw anything. */
  public interface Body {
    void run() throws Exception;
  }

  private Unchecked() {}

  public static <T> T get(Callable<T> body) {
    try {
      return body.call();
    } catch (RuntimeException e) {
      throw e;
    } catch (Exception e) {
      throw new IllegalStateException(e);
    }
  }

  public static void run(Body body) {
    get(
        () -> {
          body.run();
          return null;
        });
  }

  /** Runs all at once, and throws the first failure. */
  public static void together(List<? extends Body> bodies) {
    ExecutorService threads = Executors.newCachedThreadPool();
    try {
      for (Future<?> running :
          bodies.stream().map(body -> threads.submit(() -> run(body))).toList()) {
        get(running::get);
      }
    } finally {
      threads.shutdownNow();
    }
  }
}
