package dev.lockstep.events;

import java.time.Duration;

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
}
