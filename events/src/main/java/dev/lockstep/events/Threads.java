package dev.lockstep.events;

import java.time.Duration;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RejectedExecutionHandler;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** Background threads, none of which keeps the process alive. */
public final class Threads {
  private Threads() {}

  public static Thread daemon(String name, Runnable body) {
    Thread thread = new Thread(body, name);
    thread.setDaemon(true);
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

  /** No task waits: it gets an idle thread or a new one, and past the limit it is rejected. */
  public static ExecutorService onDemand(String name, int most) {
    return new ThreadPoolExecutor(
        0, most, 1, TimeUnit.MINUTES, new SynchronousQueue<>(), body -> daemon(name, body));
  }
}
