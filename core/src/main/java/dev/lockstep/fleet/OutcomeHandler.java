package dev.lockstep.fleet;
import dev.lockstep.log.Cases;

import dev.lockstep.schemas.Advanced;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.CameBack;
import dev.lockstep.schemas.Cancelled;
import dev.lockstep.schemas.Cleaned;
import dev.lockstep.schemas.Committed;
import dev.lockstep.schemas.Consulted;
import dev.lockstep.schemas.Dismissed;
import dev.lockstep.schemas.Inspected;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Overtaken;
import dev.lockstep.schemas.Recited;
import dev.lockstep.schemas.Rehearsed;
import dev.lockstep.schemas.Released;
import dev.lockstep.schemas.RerunFailed;
import dev.lockstep.schemas.RivalConfirmed;
import dev.lockstep.schemas.Staged;
import dev.lockstep.schemas.TakenBack;
import dev.lockstep.schemas.TenantChanged;
import dev.lockstep.schemas.Timeout;
import dev.lockstep.schemas.Tried;
import dev.lockstep.schemas.Unseated;
import dev.lockstep.schemas.VotedNo;
import dev.lockstep.schemas.VotedYes;
import dev.lockstep.schemas.WentDown;
import dev.lockstep.schemas.Withdrew;

/** Has a case for everything that {@code outcomes} can report. */
public interface OutcomeHandler {
  Cases<OutcomeHandler> CASES =
      new Cases<>(Outcome.getClassSchema().getField("event").schema(), OutcomeHandler.class);

  void on(Announced event);

  void on(WentDown event);

  void on(Staged event);

  void on(VotedYes event);

  void on(VotedNo event);

  void on(Withdrew event);

  void on(Released event);

  void on(Committed event);

  void on(RerunFailed event);

  void on(Cleaned event);

  void on(Cancelled event);

  void on(Timeout event);

  void on(CameBack event);

  void on(Dismissed event);

  void on(Advanced event);

  void on(Inspected event);

  void on(Rehearsed event);

  void on(Unseated event);

  void on(RivalConfirmed event);

  void on(Recited event);

  void on(Consulted event);

  void on(Overtaken event);

  void on(TenantChanged event);

  void on(Tried event);

  void on(TakenBack event);
}
