package dev.lockstep.setup;

import dev.lockstep.input.Limits;
import dev.lockstep.input.Problem;
import dev.lockstep.input.Refused;
import dev.lockstep.output.Exit;
import dev.lockstep.output.Scripts;
import dev.lockstep.output.Stop;
import dev.lockstep.plan.Planner;
import dev.lockstep.reason.Failures;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.Submit;
import dev.lockstep.sql.ScriptText;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.SagaView;
import dev.lockstep.submission.SubmitOption;
import dev.lockstep.submission.SubmitOptions;
import java.util.Optional;
import java.util.Set;
import org.slf4j.LoggerFactory;

/** The script of {@code --init}, which goes through the log once, as the saga {@code init}. */
public record Init(String file, String sql) {
  /** Refuses a bad script before anything has started. */
  public static Init read(String file) {
    String sql = Scripts.read(file);
    try {
      Planner.plan(sql, false);
    } catch (Refused refused) {
      throw new Stop(
              Exit.REFUSED,
              "in the init file " + file + ": " + refused.getMessage(),
              refused.refusal().getLine())
          .showing(sql);
    }
    return new Init(file, sql);
  }

  /**
   * The intent to append, if the log lacks it. An attempt that aborted has changed nothing, so the
   * file may be mended, and runs under the next id. It waits for nodes that are slow to come up for
   * as long as Lockstep can wait.
   */
  public Optional<Submit> pending(FleetView fleet) {
    for (int attempt = 1; ; attempt++) {
      String id = attempt == 1 ? "init" : "init-" + attempt;
      SagaView saga = fleet.saga(id);
      if (saga == null && fleet.exists() && fleet.version() > 0) {
        throw new Problem(
            "fleet "
                + fleet.name()
                + " is at version "
                + fleet.version()
                + " and did not begin with "
                + file
                + "; leave that out, or apply it with lockstep submit");
      }
      if (saga == null) {
        return Optional.of(
            new SubmitOptions()
                .with(SubmitOption.RETRY_FOR, Limits.DURATION)
                .toSubmit(SubmitOption.Use.SUBMIT, id, sql));
      }
      // A ledger of format 1 has no digests.
      boolean same = Set.of("", ScriptText.digest(sql)).contains(saga.outline().getScriptDigest());
      Failure error = saga.error();
      if (error != null
          && same
          && fleet.saga("init-" + (attempt + 1)) == null
          && (error.getSqlstate() == null || fleet.version() > 0)) {
        LoggerFactory.getLogger(Init.class)
            .warn(
                "fleet {}: saga {} aborted and is not tried again: {}",
                fleet.name(),
                id,
                Failures.describe(error));
        return Optional.empty();
      }
      if (saga.phase() != Phase.ABORTED) {
        if (!same) {
          throw new Problem(
              "the init file "
                  + file
                  + " has changed since fleet "
                  + fleet.name()
                  + " ran it as saga "
                  + id
                  + "; restore the file or leave it out, and make the change with lockstep submit");
        }
        return Optional.empty();
      }
    }
  }
}
