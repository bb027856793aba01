package dev.lockstep.capture;

import dev.lockstep.framework.Observed;
import dev.lockstep.input.Secrets;
import dev.lockstep.sql.Definition;
import dev.lockstep.sql.RowCommand;
import dev.lockstep.wire.Sent;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Cuts a run's statements into drafts: after each history row, or without those after each
 * transaction.
 */
final class Drafting {
  static final String AFTERWARDS = "after_migrate";

  final List<Draft> drafts = new ArrayList<>();

  /** Statements that have failed, and after which the command has gone on. */
  final List<String> warnings = new ArrayList<>();

  private final StatementJudge judge;
  private final SessionSettings settings;
  private final boolean byTransactions;
  private Draft open = new Draft();

  Drafting(ScratchRun run, CaptureRequest request) {
    judge = new StatementJudge(run.names(), request);
    settings = new SessionSettings(run.searchPath());
    byTransactions = !run.usesFramework();
    run.statements().forEach(this::take);
    cut();
    for (Draft draft : drafts) {
      draft.lines.removeAll(idleLocks(draft.lines));
      draft.name(run.printed(), byTransactions ? "" : AFTERWARDS);
    }
    drafts.removeIf(draft -> !draft.hasChanges() && draft.fault().isEmpty());
  }

  private void take(Observed statement) {
    boolean squashed = statement.records().stream().anyMatch(row -> row.framework().squashes());
    if ((open.endsWithRecord() && !squashed)
        || (byTransactions && beginsAnother(statement.sent()))) {
      cut();
    }
    if (statement.isCommitted()) {
      settings.note(statement);
    }
    Judgement judgement =
        switch (statement.part()) {
          case MIGRATION, PREMISE -> judge.of(statement);
          case BOOKKEEPING -> new Judgement.Keep(false, false);
          case OBSTACLE -> new Judgement.Refuse(statement.text());
          case LEFT_OUT -> Judgement.LEAVE_OUT;
        };
    if (judgement instanceof Judgement.LeaveOut
        || (judgement instanceof Judgement.Keep && !statement.isCommitted())) {
      noteFailure(statement);
      return;
    }
    open.lines.add(new Draft.Line(statement, judgement, settings.of(statement)));
  }

  /** Statements outside any block stay together. */
  private boolean beginsAnother(Sent next) {
    if (!open.hasChanges()) {
      return false;
    }
    Sent last = open.lines.get(open.lines.size() - 1).statement().sent();
    return last.transaction() != next.transaction()
        && (last.inBlock() || (next.inBlock() && next.fate() == Sent.Fate.COMMITTED));
  }

  private void cut() {
    drafts.add(open);
    open = new Draft();

    judge.beginMigration();
  }

  private void noteFailure(Observed statement) {
    Sent sent = statement.sent();
    boolean wouldChange =
        statement.sql().command() instanceof Definition || !statement.writes().isEmpty();
    if (sent.fate() == Sent.Fate.FAILED
        && statement.part() == Observed.Part.MIGRATION
        && wouldChange) {
      warnings.add(
          "this statement has failed on the scratch database, and no file has it: "
              + Secrets.maskAbout(statement.sql().text(), sent.error())
              + "\n  "
              + DraftText.excerpt(statement));
    }
  }

  /**
   * A table's lock matters only if rows are read or written under it, which the application could
   * otherwise change in between.
   */
  private static List<Draft.Line> idleLocks(List<Draft.Line> lines) {
    List<Draft.Line> idle = new ArrayList<>();
    Set<Integer> touchingRows = new HashSet<>();
    for (int i = lines.size() - 1; i >= 0; i--) {
      Observed statement = lines.get(i).statement();
      if (statement.sql().command() instanceof RowCommand.LockTables) {
        if (!touchingRows.contains(statement.sent().transaction())) {
          idle.add(lines.get(i));
        }
      } else if (statement.part() == Observed.Part.MIGRATION
          && (statement.sql().command() instanceof RowCommand || !statement.reads().isEmpty())) {
        touchingRows.add(statement.sent().transaction());
      }
    }
    return idle;
  }

  /**
   * What a framework does after its migrations goes into the file of the last, so that both commit
   * together.
   */
  List<Draft> files() {
    int last = drafts.size() - 1;
    if (!byTransactions
        && last > 0
        && drafts.get(last).records().isEmpty()
        && drafts.get(last).fault().isEmpty()
        && drafts.get(last - 1).fault().isEmpty()) {
      drafts.get(last - 1).lines.addAll(drafts.remove(last).lines);
    }
    return drafts;
  }
}
