package dev.lockstep.hazard;

import static java.util.Objects.requireNonNull;

import dev.lockstep.plan.Plans;
import dev.lockstep.schemas.Kind;
import dev.lockstep.schemas.Plan;
import dev.lockstep.schemas.SizeGuard;
import dev.lockstep.schemas.Statement;
import dev.lockstep.schemas.Treatment;
import dev.lockstep.sql.Clause;
import dev.lockstep.sql.Definition;
import dev.lockstep.sql.Name;
import dev.lockstep.sql.Query;
import dev.lockstep.sql.Sql;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** In an online script, nothing blocks a big table unless a comment allows it. */
public final class SizeGuards {
  private SizeGuards() {}

  /** Gives each statement the tables that a node must find small before it runs it as written. */
  public static void attach(String script, List<Plan> plans) {
    Review.Result reviewed = Review.warilyOf(script, plans);
    for (Statement statement :
        plans.stream().flatMap(plan -> plan.getStatements().stream()).toList()) {
      List<Hazard> hazards = reviewed.of(statement).slow();
      List<Hazard> open = hazards.stream().filter(hazard -> !hazard.allowed()).toList();
      if (statement.getTreatment() == Treatment.ONLINE) {
        requireNonNull(statement.getAlteration()).setMayBlock(!hazards.isEmpty() && open.isEmpty());
      }
      List<String> allowed =
          reviewed.of(statement).allowed().stream().map(Hazard.Type::word).toList();
      List<String> doubted =
          statement.getTreatment() == Treatment.ORDINARY && statement.getKind() != Kind.COPY
              ? Sql.of(script, statement)
                  .withBody()
                  .flatMap(sql -> doubted(sql, reviewed.of(statement).allowed()))
                  .toList()
              : List.of();
      if (!Plans.commitsByItself(statement) && !(open.isEmpty() && doubted.isEmpty())) {
        statement.setGuard(
            new SizeGuard(
                "",
                types(hazards),
                open.stream()
                    .filter(hazard -> requireNonNull(hazard.impact()).indirect())
                    .map(Hazard::message)
                    .findFirst()
                    .orElse(""),
                Stream.concat(sized(open, false).stream(), doubted.stream()).distinct().toList(),
                sized(open, true),
                allowed));
      }
    }
  }

  /** As a comment allows them. */
  public static String types(List<Hazard> hazards) {
    return hazards.stream()
        .map(each -> each.type().word())
        .distinct()
        .collect(Collectors.joining(", "));
  }

  /**
   * The tables of which only a catalog can tell that the statement is quick: whether id is unique,
   * whether there is a default partition, whether a type has constraints.
   */
  private static Stream<String> doubted(Sql sql, Set<Hazard.Type> allowed) {
    Stream<Name> tables = Stream.empty();
    if (sql.command() instanceof Query query && !allowed.contains(Hazard.Type.WHOLE_TABLE_UPDATE)) {
      tables =
          query.writes().stream()
              .filter(Query.Write::changesRows)
              .map(write -> write.table().name());
    } else if (sql.command() instanceof Definition.CreateTable table && table.bounds() != null) {
      tables = table.parents().stream();
    } else if (sql.command() instanceof Definition.AlterTable alter
        && alter.clauses().stream()
            .anyMatch(
                clause ->
                    clause instanceof Clause.Attach
                        || (clause instanceof Clause.AddColumn add
                            && !add.column().type().isBuiltIn()))) {
      tables = Stream.of(alter.table().name());
    }
    return tables.filter(table -> !table.isComputed()).map(Name::quoted);
  }

  /** For work on tables that only a function knows, the locked one stands in. */
  private static List<String> sized(List<Hazard> hazards, boolean indirect) {
    return hazards.stream()
        .map(hazard -> requireNonNull(hazard.impact()))
        .filter(impact -> impact.indirect() == indirect)
        .flatMap(
            impact ->
                impact.sized().isEmpty() ? Stream.of(impact.table()) : impact.sized().stream())
        .map(Name::quoted)
        .distinct()
        .toList();
  }
}
