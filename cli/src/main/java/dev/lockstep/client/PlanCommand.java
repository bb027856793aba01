package dev.lockstep.client;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.cli.Exit;
import dev.lockstep.cli.Scripts;
import dev.lockstep.cli.Stop;
import dev.lockstep.events.Problem;
import dev.lockstep.events.Texts;
import dev.lockstep.migrate.Directory;
import dev.lockstep.migrate.MigrationFile;
import dev.lockstep.migrate.Script;
import dev.lockstep.migrate.UpPart;
import dev.lockstep.plan.Hazard;
import dev.lockstep.plan.Planner;
import dev.lockstep.plan.ScriptRefused;
import dev.lockstep.query.PlanReports;
import dev.lockstep.query.Reports;
import dev.lockstep.schemas.Plan;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code lockstep plan}. */
@CommandLine.Command(
    name = "plan",
    description =
        "Show how a script or a migration directory would run, and its hazards. Needs no server.",
    footer =
        "%nExamples:%n  lockstep plan add-email.sql%n  lockstep plan --from 42 --fail-on any db/migration")
public final class PlanCommand implements Callable<Integer> {
  @Parameters(
      paramLabel = "FILE|DIR",
      arity = "1..*",
      description = "One script, where - reads standard input; or migration folders.")
  List<String> paths;

  @Option(names = "--steps", description = "Plan as submit --steps or migrate --steps would.")
  boolean steps;

  @Option(
      names = "--fail-on",
      paramLabel = "TYPE",
      split = ",",
      description =
          "Exit 1 on these hazards: any, blocking-index, scan-under-lock, type-change, table-rewrite, breaks-clients, nondeterministic-dml, plain-password.")
  List<String> failOn = new ArrayList<>();

  @Option(
      names = "--from",
      paramLabel = "VERSION",
      description = "In a directory, begin with this version.")
  @Nullable String from;

  @Mixin DirectoryOptions files;
  @Mixin ClientOptions options;

  @Override
  public Integer call() {
    List<String> types = Stream.of(Hazard.Type.values()).map(Reports::word).toList();
    List<String> fatal =
        failOn.stream()
            .map(type -> type.strip().toLowerCase(Locale.ROOT))
            .flatMap(type -> Set.of("any", "all").contains(type) ? types.stream() : Stream.of(type))
            .toList();
    if (!types.containsAll(fatal)) {
      throw new Problem("--fail-on takes any, or some of " + String.join(", ", types));
    }
    boolean isDirectory = paths.size() > 1 || Files.isDirectory(Path.of(paths.get(0)));
    if (!isDirectory && (from != null || !files.values.isEmpty())) {
      throw new Problem("--from and --placeholder go with a directory");
    }
    ObjectNode report =
        isDirectory ? ofDirectory() : ofScript(UpPart.of(Scripts.read(paths.get(0))));
    long failed =
        report
            .path("hazards")
            .valueStream()
            .filter(hazard -> fatal.contains(hazard.path("type").asText()))
            .count();
    options
        .output()
        .result(
            report.put("passed", failed == 0),
            all ->
                (isDirectory ? PlanText.ofDirectory(all) : PlanText.ofScript(all))
                    + (failed == 0
                        ? ""
                        : "\nFailed: "
                            + Texts.count(failed, "hazard")
                            + " of a type in --fail-on."));
    return failed == 0 ? Exit.DONE : Exit.FAILED;
  }

  static List<Plan> plan(String script, boolean steps) {
    try {
      return Planner.plan(script, steps);
    } catch (ScriptRefused refused) {
      throw new Stop(Exit.REFUSED, refused.refusal().getMessage(), refused.refusal().getLine())
          .showing(script);
    }
  }

  private ObjectNode ofScript(String script) {
    return PlanReports.of(script, plan(script, steps));
  }

  private ObjectNode ofDirectory() {
    Directory directory = files.read(paths.stream().map(Path::of).toList());
    String first = from == null ? "" : directory.require("--from", from).rank();
    Map<Boolean, List<MigrationFile>> byCode =
        directory.files.stream()
            .filter(file -> file.rank().isEmpty() || file.rank().compareTo(first) >= 0)
            .collect(Collectors.partitioningBy(file -> file.role() == MigrationFile.Role.CODE));
    ObjectNode report = Reports.object().put("format", directory.convention.word());
    ArrayNode plans = report.putArray("files");
    ArrayNode hazards = report.putArray("hazards");
    ArrayNode warnings = report.putArray("warnings");
    directory.notes.forEach(warnings::add);
    requireNonNull(byCode.get(true))
        .forEach(file -> warnings.add(file.path() + " is not SQL; migrate stops before it"));
    for (Script script :
        Script.of(requireNonNull(byCode.get(false)), files.placeholders(), steps)) {
      ObjectNode plan = PlanReports.of(script.sql(), script.plans());
      plans.addObject().put("name", script.file().name()).setAll(plan);
      plan.path("hazards")
          .forEach(
              hazard ->
                  hazards
                      .addObject()
                      .put("file", script.file().path().toString())
                      .setAll((ObjectNode) hazard));
    }
    return report;
  }
}
