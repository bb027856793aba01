package dev.lockstep.log;

import dev.lockstep.input.Problem;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RejectedExecutionHandler;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Background threads, none of which keeps the process alive. */
public final class Threads {
  private static final InheritableThreadLocal<@Nullable Queue<Thread>> SCOPE =
      new InheritableThreadLocal<>();

  private Threads() {}

  /**
   * Once the work has ended, so have all the threads that it has started here, and those that they
   * have.
   */
  public static <T> T confined(Supplier<T> work) {
    Queue<Thread> outer = SCOPE.get();
    Queue<Thread> started = new ConcurrentLinkedQueue<>();
    SCOPE.set(started);
    try {
      return work.get();
    } finally {
      if (outer == null) {
        SCOPE.remove();
      } else {
        SCOPE.set(outer);
      }
      boolean interrupted = Thread.interrupted();
      started.forEach(Thread::interrupt);
      for (Thread next = started.poll(); next != null; next = started.poll()) {
        next.interrupt();
        join(next);
        interrupted |= Thread.interrupted();
      }
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  /** One thread for what is to happen later. What comes after its shutdown is dropped. */
  public static ScheduledExecutorService timers(String name) {
    return new ScheduledThreadPoolExecutor(
        1, body -> daemon(name, body), new ThreadPoolExecutor.DiscardPolicy());
  }

  public static Thread daemon(String name, Runnable body) {
    Thread thread = new Thread(body, name);
    thread.setDaemon(true);
    Optional.ofNullable(SCOPE.get()).ifPresent(started -> started.add(thread));
    return thread;
  }

  /** Waits for a thread that has been told to stop, but not for ever. */
  public static void join(Thread thread) {
    try {
      thread.join(Duration.ofSeconds(15).toMillis());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  /** At most so many threads, and so many tasks that wait for one. */
  public static ExecutorService pool(
      String name, int threads, int waiting, RejectedExecutionHandler whenFull) {
    ThreadPoolExecutor pool =
        new ThreadPoolExecutor(
            threads,
            threads,
            1,
            TimeUnit.MINUTES,
            new LinkedBlockingQueue<>(waiting),
            body -> daemon(name, body),
            whenFull);
    pool.allowCoreThreadTimeOut(true);
    return pool;
  }

  /** What may take long, and may fail. */
  public interface Work<A, R> {
    R on(A argument) throws Exception;
  }

  /**
   * Works on many at once, and gives the results in order. When all have ended, it throws the first
   * failure.
   */
  public static <A, R> List<R> each(Collection<A> all, Work<A, R> work) {
    if (all.size() == 1) {
      try {
        return new ArrayList<>(Collections.singletonList(work.on(all.iterator().next())));
      } catch (InterruptedException e) {
        throw interrupted(e);
      } catch (Exception e) {
        throw unchecked(e);
      }
    }
    ExecutorService threads =
        pool("each", 32, all.size() + 1, new ThreadPoolExecutor.AbortPolicy());
    try {
      List<R> results = new ArrayList<>();
      for (Future<R> result :
          threads.invokeAll(all.stream().<Callable<R>>map(one -> () -> work.on(one)).toList())) {
        results.add(result.get());
      }
      return results;
    } catch (ExecutionException e) {
      throw unchecked(e.getCause());
    } catch (InterruptedException e) {
      throw interrupted(e);
    } finally {
      threads.shutdownNow();
    }
  }

  /** What may take long, may fail, and gives nothing. */
  public interface Chore<A> {
    void on(A argument) throws Exception;
  }

  /** As {@link #each}, without results. */
  public static <A> void forEach(Collection<A> all, Chore<A> chore) {
    var unused =
        each(
            all,
            one -> {
              chore.on(one);
              return true;
            });
  }

  /** No task waits: it gets an idle thread or a new one, and past the limit it is rejected. */
  public static ExecutorService onDemand(String name, int most) {
    return new ThreadPoolExecutor(
        0, most, 1, TimeUnit.MINUTES, new SynchronousQueue<>(), body -> daemon(name, body));
  }

  /** A failure of some work, as whoever has waited for it throws it. */
  public static RuntimeException unchecked(@Nullable Throwable cause) {
    return cause instanceof RuntimeException failure ? failure : new IllegalStateException(cause);
  }

  /** The process is stopping, or the caller has given up. */
  public static Problem interrupted(InterruptedException cause) {
    Thread.currentThread().interrupt();
    return new Problem("Lockstep is stopping", cause);
  }

  public static void sleep(Duration time) {
    try {
      Thread.sleep(time.toMillis());
    } catch (InterruptedException e) {
      throw interrupted(e);
    }
  }

  /**
   * Waits on a monitor that the caller holds, until the condition is true. Returns whether it is.
   */
  public static boolean await(Object monitor, Duration limit, BooleanSupplier condition) {
    long deadline = System.nanoTime() + limit.toNanos();
    try {
      while (!condition.getAsBoolean()) {
        long left = deadline - System.nanoTime();
        if (left <= 0) {
          return false;
        }
        TimeUnit.NANOSECONDS.timedWait(monitor, left);
      }
      return true;
    } catch (InterruptedException e) {
      throw interrupted(e);
    }
  }
}
