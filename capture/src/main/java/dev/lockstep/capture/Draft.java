package dev.lockstep.capture;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.framework.HistoryRow;
import dev.lockstep.framework.Observed;
import dev.lockstep.input.Refused;
import dev.lockstep.input.Secrets;
import dev.lockstep.input.Texts;
import dev.lockstep.output.Output;
import dev.lockstep.plan.Planner;
import dev.lockstep.sql.ClientSql;
import dev.lockstep.sql.Definition;
import dev.lockstep.sql.Query;
import dev.lockstep.sql.RowCommand;
import dev.lockstep.sql.SessionCommand;
import dev.lockstep.wire.Sent;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;

/** One migration, or one transaction of an unknown tool, on its way to a file. */
final class Draft {
  static final String NO_TRANSACTION = "-- no-transaction\n";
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
  private Optional<HistoryRow> own() {
    return records().stream().reduce((earlier, later) -> later);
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

  /**
   * {@code assertion} gives the statement for each read that must hold on a target. What is refused
   * does what it did.
   */
  String text(Function<Judgement.Assert, String> assertion) {
    return script(
        line ->
            line.judgement instanceof Judgement.Assert read
                ? assertion.apply(read)
                : line.judgement instanceof Judgement.Keep ? line.statement.text() : asSent(line));
  }

  /** Empty for a read, and for a statement that another line has. */
  private String asSent(Line refused) {
    Observed statement = refused.statement;
    boolean again = lines.stream().filter(line -> line.statement.equals(statement)).count() > 1;
    boolean reads =
        statement.sql().command() instanceof Query query
            && query.writes().isEmpty()
            && (query.verb() == Query.Verb.QUOTED || query.calls().isEmpty());
    boolean copiesOut = statement.sql().command() instanceof RowCommand.Copy copy && !copy.inward();
    return again || reads || copiesOut || !statement.isCommitted()
        ? ""
        : statement.sql().text() + ";";
  }

  /**
   * For the user to finish. The place of the missing work is no SQL, so that it cannot be applied
   * as it is.
   */
  String forEditing() {
    return Secrets.mask(
        script(
            line ->
                line.judgement instanceof Judgement.Keep
                    ? line.statement.text()
                    : "-- It has sent: "
                        + excerpt(line.statement)
                        + (line.judgement instanceof Judgement.Refuse
                            ? "\n<the missing work goes here>;\n-- Any id in what follows is that of the scratch database."
                            : "")));
  }

  private String script(Function<Line, String> wording) {
    boolean several =
        lines.stream()
                .takeWhile(line -> line.statement.records().isEmpty())
                .filter(Line::isOfMigration)
                .map(line -> line.statement.sent().transaction())
                .distinct()
                .count()
            > 1;
    String heading =
        own()
            .map(
                row ->
                    "-- "
                        + row.framework().title
                        + "'s migration "
                        + Output.plain(row.name()).replace('\n', ' ')
                        + ", captured by Lockstep.\n")
            .orElse("-- Captured by Lockstep.\n");
    String script = heading + String.join("\n", statements(wording, several)) + "\n";
    return several || needsSteps(script) ? NO_TRANSACTION + script : script;
  }

  private static boolean needsSteps(String script) {
    try {
      Planner.planMigration(script, false, false);
      return false;
    } catch (Refused asOne) {
      return true;
    }
  }

  private List<String> statements(Function<Line, String> wording, boolean delimited) {
    List<String> written = new ArrayList<>();
    Map<String, String> settings = Map.of();
    int open = -1;
    for (Line line : lines) {
      Sent sent = line.statement.sent();

      if (open >= 0 && open != sent.transaction()) {
        written.add("COMMIT;");
        open = -1;
      }
      written.addAll(SessionSettings.changes(settings, line.settings));
      settings = line.settings;
      // A new value of an enum can be used only after a commit, which the file must therefore show.
      boolean inBlock =
          sent.inBlock() || line.statement.sql().command() instanceof Definition.AddEnumValue;
      if (delimited && open < 0 && inBlock && line.isOfMigration()) {
        written.add("BEGIN;");
        open = sent.transaction();
      }
      written.add((line.statement.records().isEmpty() ? "" : "\n") + wording.apply(line));
    }
    if (open >= 0) {
      written.add("COMMIT;");
    }
    return written;
  }

  /** One line, with no password. */
  static String excerpt(Observed statement) {
    String text = Secrets.mask(statement.sql().text()).replaceAll("\\s+", " ");
    return Texts.clip(text.replaceFirst("(?i)^(SELECT ).{60,}?( FROM )", "$1...$2"), 200);
  }

  /** Refuses it if {@code migrate} would. */
  void checkPlan() {
    if (fault().isEmpty()) {
      String script = text(read -> "SELECT;");
      try {
        Planner.planMigration(script, true, false);
      } catch (Refused refused) {
        int line = requireNonNullElse(refused.refusal().getLine(), 0);
        String from = script.lines().skip(Math.max(0, line - 1)).collect(Collectors.joining("\n"));
        Line blamed =
            lines.stream()
                .filter(each -> from.startsWith(each.statement.sql().text()))
                .findFirst()
                .orElse(lines.get(0));
        refuse(blamed.statement, "migrate would refuse its file: " + refused.getMessage());
      }
    }
  }

  /** Those that come before the first that is refused. */
  static List<Draft> beforeFault(List<Draft> drafts) {
    return drafts.stream().takeWhile(draft -> draft.fault().isEmpty()).toList();
  }
}
