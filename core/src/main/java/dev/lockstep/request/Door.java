package dev.lockstep.request;

import dev.lockstep.engine.Engine;
import dev.lockstep.input.Heap;
import dev.lockstep.input.Refused;
import dev.lockstep.input.Secrets;
import dev.lockstep.schemas.Planned;
import dev.lockstep.schemas.Submit;
import dev.lockstep.submission.RecordRoom;
import dev.lockstep.submission.Submissions;
import java.util.Objects;
import java.util.stream.Stream;

/** Plans a submit, and refuses at once what the deciders would. */
final class Door {
  private Door() {}

  static Planned plan(Engine engine, Submit submit) {
    boolean isRead =
        !submit.getOptions().getDryRun()
            && engine.query(view -> view.exists() && view.needsSecondApprover());
    for (String script :
        Stream.of(submit.getSql(), submit.getUndo()).filter(Objects::nonNull).toList()) {
      Heap.require(script);
      if (isRead) {
        // An approver sees a script only with its passwords masked, and the mask can take too much.
        Secrets.lineOfMaskedCode(script)
            .ifPresent(
                line -> {
                  throw new Refused(
                      line,
                      "what follows the word password here would be hidden from the approver; give a password as :'secret.NAME', and reword anything else");
                });
      }
    }
    return Refused.unlessValid(
        () -> RecordRoom.require(Submissions.plan(submit), engine.log().recordBytes()));
  }
}
