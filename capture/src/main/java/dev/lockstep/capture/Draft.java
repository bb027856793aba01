package dev.lockstep.capture;

import dev.lockstep.framework.HistoryRow;
import dev.lockstep.framework.Observed;
import dev.lockstep.sql.ClientSql;
import dev.lockstep.sql.SessionCommand;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** One migration, or one transaction of an unknown tool, on its way to a file. */
final class Draft {

  private static final int NAME_LENGTH = 100;

  /** A statement that the file has, or that keeps it from being written. */
  record Line(Observed statement, Judgement judgement, Map<String, String> settings) {
    boolean isChange() {
      return judgement instanceof Judgement.Keep
          && !(statement.sql().command() instanceof SessionCommand.SetConstraints);
    }

    boolean isOfMigration() {
      return isChange() && statement.part() == Observed.Part.MIGRATION;
    }
  }

  final List<Line> lines = new ArrayList<>();

  /** Without a number or an extension. */
  private String stem = "";

  List<HistoryRow> records() {
    return lines.stream().flatMap(line -> line.statement.records().stream()).toList();
  }

  /** Of a squashed migration, the last row is its own. */
  Optional<HistoryRow> own() {
    return records().stream().reduce((earlier, later) -> later);
  }

  boolean endsWithRecord() {
    return !lines.isEmpty() && !lines.get(lines.size() - 1).statement.records().isEmpty();
  }

  boolean hasChanges() {
    return lines.stream().anyMatch(Line::isChange);
  }

  Optional<Line> fault() {
    return lines.stream().filter(line -> line.judgement instanceof Judgement.Refuse).findFirst();
  }

  void refuse(Observed statement, String reason) {
    int position = lines.stream().map(Line::statement).toList().indexOf(statement);
    lines.add(
        position + 1,
        new Line(statement, new Judgement.Refuse(reason), lines.get(position).settings));
  }

  /**
   * {@code otherwise} is for one that has no history row, and is empty if its first change is to
   * name it.
   */
  void name(List<String> printed, String otherwise) {
    String words =
        own()
            .map(row -> row.framework().fileName(row, printed))
            .orElseGet(() -> otherwise.isEmpty() ? firstChange() : otherwise);
    String plain = words.replaceAll("[^A-Za-z0-9]+", "_").replaceAll("^_|_$", "");
    stem =
        plain.isEmpty() ? "migration" : plain.substring(0, Math.min(plain.length(), NAME_LENGTH));
  }

  private String firstChange() {
    return lines.stream()
        .filter(Line::isChange)
        .findFirst()
        .or(this::fault)
        .map(line -> line.statement.sql())
        .map(
            sql ->
                ClientSql.verb(sql)
                    + sql.effects().names().findFirst().map(name -> " " + name.last()).orElse(""))
        .orElse("");
  }

  String stem() {
    return stem;
  }

  /** Whether it is what a framework does after its migrations. */
  boolean isAfterwards() {
    return records().isEmpty() && stem.equals(Drafting.AFTERWARDS);
  }

  /** What the user calls it. */
  String title() {
    return own()
        .map(row -> "migration " + row.name())
        .orElse(isAfterwards() ? "what runs after the migrations" : "the transaction " + stem);
  }

  /** Those that come before the first that is refused. */
  static List<Draft> beforeFault(List<Draft> drafts) {
    return drafts.stream().takeWhile(draft -> draft.fault().isEmpty()).toList();
  }
}
