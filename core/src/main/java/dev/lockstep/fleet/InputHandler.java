package dev.lockstep.fleet;

import dev.lockstep.log.Cases;
import dev.lockstep.schemas.AlterNode;
import dev.lockstep.schemas.AlterTenant;
import dev.lockstep.schemas.Approve;
import dev.lockstep.schemas.ApproveIf;
import dev.lockstep.schemas.Cancel;
import dev.lockstep.schemas.Declare;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.Mark;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Planned;
import dev.lockstep.schemas.Refusal;
import dev.lockstep.schemas.Restored;

/** Has a case for every input of a fleet's decider. */
public interface InputHandler {
  Cases<InputHandler> CASES =
      new Cases<>(Entry.getClassSchema().getField("input").schema(), InputHandler.class);

  void on(Refusal input);

  void on(Planned input);

  void on(Cancel input);

  void on(Declare input);

  void on(Outcome input);

  void on(AlterNode input);

  void on(Approve input);

  void on(ApproveIf input);

  void on(Mark input);

  void on(AlterTenant input);

  void on(Restored input);
}
