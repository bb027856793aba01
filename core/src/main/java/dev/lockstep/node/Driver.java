package dev.lockstep.node;

import dev.lockstep.schemas.Lane;
import dev.lockstep.schemas.Outcome;

/** What the decider asks of the outside. No method may wait, or call the decider back. */
public interface Driver {
  /** Appends it to the log. */
  void emit(Outcome outcome);

  /** Says in the worker's own log that it has been refused the seat, or has got it after all. */
  void say(String news);

  /** A lane has one assignment at a time. Its completion goes to {@link NodeDecider#finished}. */
  void start(Assignment<?> assignment);

  /** Cuts the lane's task short. It still completes. */
  void interrupt(Lane lane);
}
