package dev.lockstep.capture;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.framework.Observed;
import dev.lockstep.input.Refused;
import dev.lockstep.input.Secrets;
import dev.lockstep.input.Texts;
import dev.lockstep.output.Output;
import dev.lockstep.plan.Planner;
import dev.lockstep.sql.Definition;
import dev.lockstep.sql.Query;
import dev.lockstep.sql.RowCommand;
import dev.lockstep.wire.Sent;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;

/** Writes a draft as a script. */
record DraftText(Draft draft) {
  static final String NO_TRANSACTION = "-- no-transaction\n";

  /**
   * {@code assertion} gives the statement for each read that must hold on a target. What is refused
   * does what it did.
   */
  String asFile(Function<Judgement.Assert, String> assertion) {
    return script(
        line ->
            line.judgement() instanceof Judgement.Assert read
                ? assertion.apply(read)
                : line.judgement() instanceof Judgement.Keep
                    ? line.statement().text()
                    : asSent(line));
  }

  /** Empty for a read, and for a statement that another line has. */
  private String asSent(Draft.Line refused) {
    Observed statement = refused.statement();
    boolean again =
        draft.lines.stream().filter(line -> line.statement().equals(statement)).count() > 1;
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
                line.judgement() instanceof Judgement.Keep
                    ? line.statement().text()
                    : "-- It has sent: "
                        + excerpt(line.statement())
                        + (line.judgement() instanceof Judgement.Refuse
                            ? "\n<the missing work goes here>;\n-- Any id in what follows is that of the scratch database."
                            : "")));
  }

  private String script(Function<Draft.Line, String> wording) {
    boolean several =
        draft.lines.stream()
                .takeWhile(line -> line.statement().records().isEmpty())
                .filter(Draft.Line::isOfMigration)
                .map(line -> line.statement().sent().transaction())
                .distinct()
                .count()
            > 1;
    String heading =
        draft
            .own()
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

  private List<String> statements(Function<Draft.Line, String> wording, boolean delimited) {
    List<String> written = new ArrayList<>();
    Map<String, String> settings = Map.of();
    int open = -1;
    for (Draft.Line line : draft.lines) {
      Sent sent = line.statement().sent();

      if (open >= 0 && open != sent.transaction()) {
        written.add("COMMIT;");
        open = -1;
      }
      written.addAll(SessionSettings.changes(settings, line.settings()));
      settings = line.settings();
      // A new value of an enum can be used only after a commit, which the file must therefore show.
      boolean inBlock =
          sent.inBlock() || line.statement().sql().command() instanceof Definition.AddEnumValue;
      if (delimited && open < 0 && inBlock && line.isOfMigration()) {
        written.add("BEGIN;");
        open = sent.transaction();
      }
      written.add((line.statement().records().isEmpty() ? "" : "\n") + wording.apply(line));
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
    if (draft.fault().isEmpty()) {
      String script = asFile(read -> "SELECT;");
      try {
        Planner.planMigration(script, true, false);
      } catch (Refused refused) {
        int line = requireNonNullElse(refused.refusal().getLine(), 0);
        String from = script.lines().skip(Math.max(0, line - 1)).collect(Collectors.joining("\n"));
        Draft.Line blamed =
            draft.lines.stream()
                .filter(each -> from.startsWith(each.statement().sql().text()))
                .findFirst()
                .orElse(draft.lines.get(0));
        draft.refuse(blamed.statement(), "migrate would refuse its file: " + refused.getMessage());
      }
    }
  }
}
