package dev.lockstep.command.plan;

import dev.lockstep.document.LivePlanReport;
import dev.lockstep.input.Texts;
import dev.lockstep.output.Output;
import dev.lockstep.sql.Expression;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Objects;

/** What the nodes have said of a plan, as text. */
final class LivePlanText {
  private LivePlanText() {}

  static String of(LivePlanReport report) {
    List<List<String>> rows =
        new ArrayList<>(
            List.of(List.of("LINE", "TABLE", "LARGEST ON", "SIZE", "ROWS", "LOCK", "WAY", "DISK")));
    StringBuilder notes = new StringBuilder();
    for (LivePlanReport.Script script : report.scripts()) {
      for (LivePlanReport.Entry entry : script.statements()) {
        String place = Output.cell(script.name()) + ":" + entry.line();
        rows.add(
            entry.table() == null
                ? Output.row(place, "", "", "", "", "", way(entry), "")
                : Output.row(
                    place,
                    Expression.of(entry.table()).leadingName().orElseThrow().toString(),
                    entry.node(),
                    Texts.bytes(entry.bytes()),
                    (entry.rowsChanged() == null ? "" : number(entry.rowsChanged()) + " of ")
                        + number(entry.rows()),
                    entry.lock(),
                    way(entry),
                    entry.disk() == 0 ? "" : Texts.bytes(entry.disk())));
        entry
            .obstacles()
            .forEach(
                obstacle ->
                    notes.append(
                        "Obstacle at "
                            + place
                            + ", "
                            + where(obstacle)
                            + ": "
                            + Output.cell(obstacle.message())
                            + "\n"
                            + (obstacle.hint() == null
                                ? ""
                                : "  Hint: " + Output.cell(obstacle.hint()) + "\n")));
      }
    }
    report.scripts().stream()
        .map(LivePlanReport.Script::lockTable)
        .filter(Objects::nonNull)
        .max(
            Comparator.comparingDouble(table -> (double) table.locks() / Math.max(1, table.room())))
        .filter(LivePlanReport.LockTable::fits)
        .ifPresent(
            table ->
                notes.append(
                    "The tenants fit the lock table: about "
                        + number(table.locks())
                        + " locks at the most, of "
                        + number(table.room())
                        + ".\n"));
    report
        .silent()
        .forEach(
            node ->
                notes.append(
                    "Node " + node.node() + " cannot say: " + Output.cell(node.message()) + "\n"));
    return (rows.size() == 1 ? "No statement is pending.\n" : Output.table(rows))
        + notes
        + (report.refused()
            ? "The run would be refused."
            : report.silent().isEmpty()
                ? "No node has an obstacle."
                : "Lockstep cannot tell whether the run would be refused.");
  }

  static String where(LivePlanReport.Obstacle obstacle) {
    return "on "
        + Texts.names(obstacle.nodes())
        + (obstacle.tenant() == null ? "" : ", in tenant " + Output.cell(obstacle.tenant()));
  }

  private static String way(LivePlanReport.Entry entry) {
    return Texts.word(entry.way()).replace('-', ' ');
  }

  private static String number(long count) {
    return String.format(Locale.ROOT, "%,d", count);
  }
}
