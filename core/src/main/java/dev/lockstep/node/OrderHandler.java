package dev.lockstep.node;

import dev.lockstep.log.Cases;
import dev.lockstep.schemas.Adopt;
import dev.lockstep.schemas.CatchUp;
import dev.lockstep.schemas.ChangeTenant;
import dev.lockstep.schemas.Cleanup;
import dev.lockstep.schemas.Command;
import dev.lockstep.schemas.Commit;
import dev.lockstep.schemas.Consult;
import dev.lockstep.schemas.Inspect;
import dev.lockstep.schemas.NotSeated;
import dev.lockstep.schemas.Prepare;
import dev.lockstep.schemas.Probe;
import dev.lockstep.schemas.Promise;
import dev.lockstep.schemas.QueuedRound;
import dev.lockstep.schemas.Recite;
import dev.lockstep.schemas.Release;
import dev.lockstep.schemas.Revoke;
import dev.lockstep.schemas.RollCall;
import dev.lockstep.schemas.Seated;
import dev.lockstep.schemas.Settle;
import dev.lockstep.schemas.Stage;
import dev.lockstep.schemas.StillOpen;
import dev.lockstep.schemas.Sweep;
import dev.lockstep.schemas.TakeBack;
import dev.lockstep.schemas.Transcribe;

/** Has a case for every order that a command can carry. */
public interface OrderHandler {
  Cases<OrderHandler> CASES =
      new Cases<>(Command.getClassSchema().getField("order").schema(), OrderHandler.class);

  void on(RollCall order);

  void on(Stage order);

  void on(Prepare order);

  void on(Commit order);

  void on(Release order);

  void on(Cleanup order);

  void on(StillOpen order);

  void on(CatchUp order);

  void on(Adopt order);

  void on(Inspect order);

  void on(Probe order);

  void on(Promise order);

  void on(Revoke order);

  void on(Seated order);

  void on(NotSeated order);

  void on(Recite order);

  void on(Consult order);

  void on(Settle order);

  void on(Transcribe order);

  void on(QueuedRound order);

  void on(Sweep order);

  void on(ChangeTenant order);

  void on(TakeBack order);
}
