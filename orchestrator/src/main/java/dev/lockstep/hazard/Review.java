package dev.lockstep.hazard;

import dev.lockstep.plan.Blocks;
import dev.lockstep.plan.Lexer;
import dev.lockstep.plan.PsqlCommand;
import dev.lockstep.plan.ScriptRefused;
import dev.lockstep.plan.Sql;
import dev.lockstep.schemas.Plan;
import dev.lockstep.schemas.Statement;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** Reads scripts in the order in which they run, and remembers what each shows about the schema. */
public final class Review {
  /**
   * {@code locks} are those that block writes to what existed before, and {@code slow} the hazards
   * that grow with a table, each by its statement's offset.
   */
  public record Result(
      List<Hazard> hazards,
      Map<Integer, Map<String, Lock>> locks,
      Map<Integer, List<Hazard>> slow,
      List<String> warnings) {}

  private final KnownSchema schema = new KnownSchema();

  /** Throws {@link ScriptRefused} for a faulty {@code allow} comment. */
  public Result of(String script, List<Plan> plans) {
    return of(script, plans, new Findings(schema));
  }

  /**
   * For a node that can look whether a table is new: it also has the hazards of those that may be.
   */
  public Result warilyOf(String script, List<Plan> plans) {
    return of(script, plans, new Findings(schema, true));
  }

  private Result of(String script, List<Plan> plans, Findings findings) {
    Deque<Integer> cuts = new ArrayDeque<>();
    // A later step begins with the settings that it repeats, so only its end tells where it is.
    plans.forEach(
        plan ->
            cuts.add(plan.getStatements().stream().mapToInt(Statement::getEnd).max().orElse(0)));
    Allowances allowances = new Allowances(script);
    Result result =
        new Result(findings.hazards, new HashMap<>(), new HashMap<>(), new ArrayList<>());
    Lexer lexer = new Lexer(script);
    boolean inNewDatabase = false;
    for (Lexer.Piece piece = lexer.next(); piece != null; piece = lexer.next()) {
      inNewDatabase |= piece instanceof PsqlCommand command && !command.isIgnored();
      if (piece instanceof Sql sql) {
        while (!cuts.isEmpty() && cuts.getFirst() <= sql.start()) {
          cuts.removeFirst();
          findings.endTransaction();
        }
        Set<Hazard.Type> allowed = allowances.above(sql);
        int before = findings.hazards.size();
        findings.beginStatement(sql.line(), allowed);
        ValueHazards.look(sql, findings);
        if (!inNewDatabase) {
          look(sql, findings);
        }
        findings.hazards.stream()
            .skip(before)
            .filter(Hazard::growsWithTable)
            .forEach(
                hazard ->
                    result
                        .slow()
                        .computeIfAbsent(sql.start(), start -> new ArrayList<>())
                        .add(hazard));
        if (!findings.taken().isEmpty()) {
          result.locks().put(sql.start(), new TreeMap<>(findings.taken()));
        }
        allowed.stream()
            .filter(
                type ->
                    findings.hazards.stream()
                        .skip(before)
                        .noneMatch(hazard -> hazard.type() == type))
            .forEach(
                type ->
                    result
                        .warnings()
                        .add(
                            "line "
                                + sql.line()
                                + ": "
                                + type.word()
                                + " is allowed, but the statement has no such hazard"));
      }
    }
    allowances.end();
    return result;
  }

  /** Learns from a script that has run already, and whose hazards no longer matter. */
  public void learn(String script) {
    Findings findings = new Findings(schema);
    Lexer.statements(script).forEach(sql -> look(sql, findings));
  }

  private static void look(Sql sql, Findings findings) {
    lookAtStatement(sql, findings);
    for (Sql inner : Blocks.statements(sql)) {
      findings.moveTo(inner.line());
      lookAtStatement(inner, findings);
    }
  }

  private static void lookAtStatement(Sql sql, Findings findings) {
    switch (sql.value(0)) {
      case "create" -> new CreateHazards(sql, findings).look();
      case "drop" -> new DropHazards(sql, findings).look();
      case "alter" -> new AlterHazards(sql, findings).look();
      case "reindex", "refresh", "cluster", "vacuum", "lock" ->
          new MaintenanceHazards(sql, findings).look();
      case "insert", "update", "delete", "merge", "with", "select", "perform", "call", "truncate" ->
          new RowHazards(sql, findings).look();
      default -> {}
    }
  }
}
