package dev.lockstep.capture;

import dev.lockstep.framework.Framework;
import dev.lockstep.framework.HistoryRow;
import dev.lockstep.framework.Observed;
import dev.lockstep.input.Problem;
import dev.lockstep.input.Texts;
import dev.lockstep.output.Exit;
import dev.lockstep.output.Stop;
import java.util.List;
import java.util.Optional;

/** The faults of a run as a whole, after which none of it can be trusted. */
final class Soundness {
  private Soundness() {}

  static void require(ScratchRun run, CaptureRequest request, CapturedFolder folder) {
    if (!run.flaw().isEmpty()) {
      throw new Problem("the command cannot be captured: " + run.flaw());
    }
    requireOneDatabase(run);
    requireSuccess(run, request);
    requireUse(run);
    for (Framework framework : run.frameworks()) {
      if (framework.saysThatItGoesBack(run.printed())) {
        throw new Problem("the command cannot be captured: " + framework.goingBack());
      }
    }
    if (!request.historyTable().isEmpty()
        && run.frameworks().stream()
            .noneMatch(framework -> framework.table.equals(request.historyTable()))) {
      throw new Problem(
          "--history-table: the command has no table "
              + request.historyTable()
              + "; letter case counts");
    }
    requireNew(run, folder);
  }

  /** All of them lead to the scratch database, so the files would have the tables of each. */
  private static void requireOneDatabase(ScratchRun run) {
    List<String> entrances =
        run.statements().stream()
            .filter(Observed::changes)
            .map(each -> each.sent().session.entrance())
            .distinct()
            .toList();
    if (entrances.size() > 1) {
      throw new Problem(
          "the command cannot be captured: it migrates several databases, those of "
              + Texts.names(entrances)
              + "; capture each by itself, into a folder of its own");
    }
  }

  private static void requireSuccess(ScratchRun run, CaptureRequest request) {
    if (run.exit() == 0) {
      return;
    }
    String sqlstate =
        run.statements().stream()
            .map(each -> each.sent().sqlstate())
            .filter(state -> !state.isEmpty() && !state.equals("25P02"))
            .reduce("", (earlier, later) -> later);
    String hint =
        run.statements().isEmpty()
            ? "; it has sent nothing to the scratch database, so it has failed early or its settings point elsewhere"
            : StartingPoint.lacks(sqlstate, request)
                ? "; if it needs what no migration makes, such as a role or a shared table, give --setup or --from"
                : "";
    throw new Stop(
        Exit.FAILED,
        "the command has failed with exit code " + run.exit() + ", and nothing was captured" + hint,
        null);
  }

  /** A command that has nothing to do has at least looked at a table to find that out. */
  private static void requireUse(ScratchRun run) {
    boolean used =
        run.statements().stream()
            .anyMatch(
                each ->
                    each.changes() || (each.isQuery() && !run.names().onlyLooksAtCatalogs(each)));
    if (!used) {
      throw new Problem(
          "the command has "
              + (run.statements().isEmpty()
                  ? "sent nothing to"
                  : "neither read nor written a table of")
              + " the scratch database, so its settings may point elsewhere. If they do, it has migrated that database instead."
              + " Have it use DATABASE_URL, or PGHOST, PGPORT, PGUSER, PGPASSWORD and PGDATABASE");
    }
  }

  private static void requireNew(ScratchRun run, CapturedFolder folder) {
    List<HistoryRow> recorded =
        run.statements().stream()
            .filter(Observed::isCommitted)
            .flatMap(each -> each.records().stream())
            .toList();
    for (CapturedFolder.File file :
        recorded.isEmpty() ? List.<CapturedFolder.File>of() : folder.files) {
      Optional<HistoryRow> again =
          file.records(run.frameworks())
              .filter(row -> recorded.stream().anyMatch(row::isSameAs))
              .findFirst();
      if (again.isPresent()) {
        throw new Problem(
            "the command has gone to "
                + again.get().name()
                + ", which "
                + file.name()
                + " has already; captured files only go forward, so write a new migration that reverses what you do not want");
      }
    }
  }
}
