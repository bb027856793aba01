package dev.lockstep.hazard;

import static java.util.Objects.requireNonNull;

import dev.lockstep.schemas.Plan;
import dev.lockstep.schemas.SizeGuard;
import dev.lockstep.schemas.Statement;
import dev.lockstep.schemas.Treatment;
import dev.lockstep.sql.Name;
import java.util.List;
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
      if (statement.getTreatment() != Treatment.AUTOCOMMIT && !open.isEmpty()) {
        statement.setGuard(
            new SizeGuard(
                "",
                hazards.stream()
                    .map(each -> each.type().word())
                    .distinct()
                    .collect(Collectors.joining(", ")),
                open.get(0).message(),
                sized(open, false),
                sized(open, true)));
      }
    }
    plans.get(0).setUpcoming(LaterSteps.of(script, plans));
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
