package dev.lockstep.command.plan;

import dev.lockstep.command.migrate.PendingFiles;
import dev.lockstep.document.LivePlanReport;
import dev.lockstep.follow.Client;
import dev.lockstep.migrate.Script;
import dev.lockstep.migrate.Source;
import dev.lockstep.request.LivePlanRequest;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;

/** Asks a fleet about scripts, and gives the answer in the lines of their files. */
final class LivePlan {
  private final List<LivePlanRequest.Script> scripts = new ArrayList<>();
  private final List<IntFunction<Source.Place>> places = new ArrayList<>();

  void add(String file, String sql, boolean steps) {
    scripts.add(new LivePlanRequest.Script(file, sql, steps, false));
    places.add(line -> new Source.Place(Path.of(file), line));
  }

  void add(Script script) {
    scripts.add(script.question());
    places.add(script.source()::locate);
  }

  /** Each obstacle also goes to {@code annotations}. */
  LivePlanReport ask(
      Client client, boolean online, PendingFiles how, List<Annotation> annotations) {
    LivePlanReport report =
        client.api().plan(new LivePlanRequest(scripts, online, how.shared, how.tenantBatch));
    List<LivePlanReport.Script> placed = new ArrayList<>();
    for (int i = 0; i < scripts.size(); i++) {
      LivePlanReport.Script script = report.scripts().get(i);
      List<LivePlanReport.Entry> entries = new ArrayList<>();
      for (LivePlanReport.Entry entry : script.statements()) {
        Source.Place place = places.get(i).apply(entry.line());
        entries.add(entry.withLine(place.line()));
        entry
            .obstacles()
            .forEach(
                obstacle ->
                    annotations.add(
                        Annotation.obstacle(
                            place,
                            LivePlanText.where(obstacle)
                                + ": "
                                + obstacle.message()
                                + (obstacle.hint() == null ? "" : "\n" + obstacle.hint()))));
      }
      placed.add(new LivePlanReport.Script(script.name(), entries, script.lockTable()));
    }
    return new LivePlanReport(report.refused(), placed, report.silent());
  }
}
