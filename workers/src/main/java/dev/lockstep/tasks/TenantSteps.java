package dev.lockstep.tasks;

import dev.lockstep.connection.Db;
import dev.lockstep.ledger.Ledger;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.TrialRow;
import dev.lockstep.session.Attempts;
import dev.lockstep.session.Diagnosis;
import dev.lockstep.session.Fence;
import dev.lockstep.session.NodeNames;
import dev.lockstep.session.RaisedError;
import dev.lockstep.session.Sessions;
import dev.lockstep.session.Watch;
import java.sql.SQLException;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * What a lane has for one request about tenants. It runs each step on a clean session, and tries
 * again after a lock or a cancel.
 */
record TenantSteps(
    NodeNames names,
    Fence fence,
    Ledger ledger,
    Sessions sessions,
    Attempts attempts,
    Watch watch) {
  private static final int TRIES = 10;
  private static final long PAUSE = 1000;

  /** Returns the failure, if there is one. */
  @Nullable Failure take(Attempts.Chore step) throws SQLException, InterruptedException {
    return take(step, this::diagnose);
  }

  @Nullable Failure take(Attempts.Chore step, Function<SQLException, Failure> diagnosis)
      throws SQLException, InterruptedException {
    for (int tries = 1; ; tries++) {
      Failure failure =
          attempts
              .<Optional<Failure>>run(
                  db -> {
                    watch.limitWaits(0);
                    watch.check();
                    ledger.open(fence);
                    ledger.tenants.open(fence);
                    step.run(db);
                    return Optional.empty();
                  },
                  error -> Optional.of(diagnosis.apply(error)))
              .orElse(null);
      if (failure == null
          || failure.getCause() == Cause.SCRIPT
          || tries == TRIES
          || isInterrupted()) {
        return failure;
      }
      Thread.sleep(PAUSE);
    }
  }

  /** The trial whose change all the node's active tenants have. Call it under the roster's lock. */
  Optional<TrialRow> wholeTrial(Db db, long version) throws SQLException {
    return ledger.trial.at(db, version + 1).filter(trial -> !trial.getByTenant());
  }

  static RaisedError onTrial(String subject, TrialRow trial) {
    return new RaisedError(
        Cause.SCRIPT,
        null,
        subject + " a canary of saga " + trial.getId(),
        "Ask again once that is approved or cancelled.");
  }

  Failure diagnose(SQLException error) {
    return Diagnosis.of(error, names.node(), watch);
  }

  boolean isInterrupted() {
    return watch.reason() == Watch.Reason.UNWANTED;
  }
}
