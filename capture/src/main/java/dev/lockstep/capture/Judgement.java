package dev.lockstep.capture;

import dev.lockstep.sql.Name;
import java.util.List;

/** What becomes of one of a migration's statements. */
sealed interface Judgement {
  Judgement LEAVE_OUT = new LeaveOut();

  /**
   * The file has it.
   *
   * @param tellsValues whether the command has got values from it that another database would not
   *     give
   * @param tellsCount whether the count of its rows depends on the application's
   */
  record Keep(boolean tellsValues, boolean tellsCount) implements Judgement {}

  record LeaveOut() implements Judgement {}

  /** The query must give the same rows on every target. */
  record Assert(String query, List<Name> tables) implements Judgement {}

  /** {@code tables} are those whose rows it has read. */
  record Refuse(String reason, List<Name> tables) implements Judgement {
    Refuse(String reason) {
      this(reason, List.of());
    }
  }
}
