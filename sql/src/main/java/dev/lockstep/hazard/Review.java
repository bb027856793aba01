package dev.lockstep.hazard;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.schemas.Plan;
import dev.lockstep.schemas.Statement;
import dev.lockstep.schemas.Treatment;
import dev.lockstep.sql.Command;
import dev.lockstep.sql.Definition;
import dev.lockstep.sql.InstanceCommand;
import dev.lockstep.sql.Lexer;
import dev.lockstep.sql.Lock;
import dev.lockstep.sql.Maintenance;
import dev.lockstep.sql.Name;
import dev.lockstep.sql.PsqlCommand;
import dev.lockstep.sql.RowCommand;
import dev.lockstep.sql.SessionCommand;
import dev.lockstep.sql.Sql;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** Reads scripts in the order in which they run, and remembers what each shows about the schema. */
public final class Review {
  /** One statement's hazards, and its locks that block writes to what existed before. */
  public record Entry(
      int line, Set<Hazard.Type> allowed, List<Hazard> hazards, Map<String, Lock> locks) {
    static Entry of(int line, Set<Hazard.Type> allowed) {
      return new Entry(line, allowed, new ArrayList<>(), new TreeMap<>());
    }

    /** Those that grow with a table. */
    public List<Hazard> slow() {
      return hazards.stream().filter(Hazard::growsWithTable).toList();
    }
  }

  /** The statements of which there is anything to say, by their offsets, in order. */
  public record Result(Map<Integer, Entry> entries) {
    public Entry of(Statement statement) {
      return requireNonNullElse(
          entries.get(statement.getStart()), Entry.of(statement.getLine(), Set.of()));
    }

    public List<Hazard> hazards() {
      return entries.values().stream().flatMap(entry -> entry.hazards().stream()).toList();
    }

    public List<String> warnings() {
      return entries.values().stream()
          .flatMap(
              entry ->
                  entry.allowed().stream()
                      .filter(
                          type ->
                              entry.hazards().stream().noneMatch(hazard -> hazard.type() == type))
                      .map(
                          type ->
                              "line "
                                  + entry.line()
                                  + ": "
                                  + type.word()
                                  + " is allowed, but the statement has no such hazard"))
          .toList();
    }
  }

  private final KnownSchema schema = new KnownSchema();

  /** Throws {@link Refused} for a faulty {@code allow} comment. */
  public Result of(String script, List<Plan> plans) {
    return of(script, plans, new Findings(schema, false));
  }

  /** For a node, which can look whether a table is new: it has the hazards of all of them. */
  static Result warilyOf(String script, List<Plan> plans) {
    return of(script, plans, new Findings(new KnownSchema(), true));
  }

  private static Result of(String script, List<Plan> plans, Findings findings) {
    Deque<Integer> cuts = new ArrayDeque<>();
    // A later step begins with the settings that it repeats, so only its end tells where it is.
    plans.forEach(
        plan ->
            cuts.add(plan.getStatements().stream().mapToInt(Statement::getEnd).max().orElse(0)));
    Set<Integer> backfills =
        plans.stream()
            .flatMap(plan -> plan.getStatements().stream())
            .filter(statement -> statement.getTreatment() == Treatment.BACKFILL)
            .map(Statement::getStart)
            .collect(Collectors.toSet());
    Allowances allowances = new Allowances(script);
    Map<Integer, Entry> entries = new LinkedHashMap<>();
    Lexer lexer = new Lexer(script);
    boolean inNewDatabase = false;
    for (Lexer.Piece piece = lexer.next(); piece != null; piece = lexer.next()) {
      inNewDatabase |= piece instanceof PsqlCommand command && !command.isIgnored();
      if (piece instanceof Sql sql) {
        while (!cuts.isEmpty() && cuts.getFirst() <= sql.start()) {
          cuts.removeFirst();
          findings.endTransaction();
        }
        Entry entry =
            findings.beginStatement(sql, allowances.above(sql), backfills.contains(sql.start()));
        ValueHazards.look(sql, findings);
        if (!inNewDatabase) {
          look(sql, findings);
        }
        if (!entry.hazards().isEmpty() || !entry.locks().isEmpty() || !entry.allowed().isEmpty()) {
          entries.put(sql.start(), entry);
        }
      }
    }
    allowances.end();
    return new Result(entries);
  }

  /**
   * For a node, which has told it what its catalogs say: one statement, by itself or {@code
   * underLock} of an earlier one. Nothing counts as new.
   */
  public Entry next(Sql sql, boolean underLock) {
    Findings findings = new Findings(schema, true);
    if (underLock) {
      findings.lock(Name.of("another table"), Lock.ACCESS_EXCLUSIVE);
    }
    Entry entry = findings.beginStatement(sql, Set.of(), false);
    look(sql, findings);
    return entry;
  }

  /** Learns from a script that has run already, and whose hazards no longer matter. */
  public void learn(String script) {
    Findings findings = new Findings(schema, false);
    Lexer.statements(script)
        .forEach(
            sql -> {
              findings.beginStatement(sql, Set.of(), false);
              look(sql, findings);
            });
  }

  private static void look(Sql sql, Findings findings) {
    look(sql.command(), findings);
    sql.withBody()
        .skip(1)
        .forEach(
            inner -> {
              findings.moveTo(inner);
              look(inner.command(), findings);
            });
  }

  private static void look(Command command, Findings findings) {
    if (command instanceof Command.Unknown) {
      unknown(findings);
    } else if (command instanceof SessionCommand.Setting setting
        && Set.of("search_path", "all").contains(setting.name())) {
      findings.schema.setSearchPath(setting.values());
    } else if (command instanceof SessionCommand.RollbackTo) {
      findings.forgetCreations();
    } else if (command instanceof Maintenance upkeep) {
      new MaintenanceHazards(findings).look(upkeep);
    } else if (command instanceof RowCommand rows) {
      new RowHazards(findings).look(rows);
    } else if (command instanceof InstanceCommand.CreateStorage storage) {
      findings.create(storage.thing().name(), false);
    } else if (command instanceof Definition definition) {
      new CreateHazards(findings).look(definition);
      new AlterHazards(findings).look(definition);
      new DropHazards(findings).look(definition);
    }
  }

  static void unknown(Findings findings) {
    findings.add(
        Hazard.Type.UNKNOWN_STATEMENT,
        "Lockstep cannot read this statement, so it may have any hazard",
        Advice.KNOWN_FORM);
  }
}
