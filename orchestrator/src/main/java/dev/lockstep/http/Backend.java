package dev.lockstep.http;

import dev.lockstep.orchestrator.Orchestrator;
import dev.lockstep.request.Hosts;
import java.util.concurrent.Semaphore;

/** What all requests share: the orchestrator, and the bounds on those that take long. */
record Backend(
    Orchestrator orchestrator,
    Hosts hosts,
    Semaphore waiters,
    Semaphore probing,
    Semaphore kibibytes) {
  static final int WAITERS = 200;

  /** Each holds several nodes' schemas in memory. */
  private static final int PROBES = 2;

  /**
   * Of bodies in memory at once. Planning takes many times a script's size; one that is larger than
   * this has it all to itself.
   */
  static final int KIBIBYTES = 9 << 10;

  Backend(Orchestrator orchestrator, Hosts hosts) {
    this(
        orchestrator,
        hosts,
        new Semaphore(WAITERS),
        new Semaphore(PROBES),
        new Semaphore(KIBIBYTES));
  }
}
