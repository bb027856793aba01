package dev.lockstep.command.plan;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonUnwrapped;
import dev.lockstep.alone.NodeOptions;
import dev.lockstep.client.ClientOptions;
import dev.lockstep.command.migrate.FolderOptions;
import dev.lockstep.command.migrate.PendingFiles;
import dev.lockstep.document.HazardReport;
import dev.lockstep.document.LivePlanReport;
import dev.lockstep.document.PlanReport;
import dev.lockstep.flow.DirectoryPlan;
import dev.lockstep.flow.DirectoryPlanner;
import dev.lockstep.follow.Client;
import dev.lockstep.hazard.Hazard;
import dev.lockstep.hazard.Review;
import dev.lockstep.input.Problem;
import dev.lockstep.input.Refused;
import dev.lockstep.input.Texts;
import dev.lockstep.migrate.Reading;
import dev.lockstep.migrate.Script;
import dev.lockstep.output.Exit;
import dev.lockstep.output.Scripts;
import dev.lockstep.output.Stop;
import dev.lockstep.plan.DownParts;
import dev.lockstep.plan.Planner;
import dev.lockstep.report.PlanReports;
import dev.lockstep.schemas.Plan;
import dev.lockstep.serverless.Use;
import dev.lockstep.tools.Choices;
import dev.lockstep.tools.Tools;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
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
        "Show how a script or a migration directory would run, and its hazards. Only --live asks the nodes.",
    footer =
        "%nExamples:%n  lockstep plan add-email.sql%n  lockstep plan --from 42 --fail-on any --report github db/migration%n  lockstep plan --live --online db/migration --config lockstep.yaml")
public final class PlanCommand implements Callable<Integer> {
  @Parameters(
      paramLabel = "FILE|DIR",
      arity = "1..*",
      description = "One script, where - reads standard input; or migration folders.")
  List<String> paths;

  @Option(names = "--steps", description = "Plan as submit --steps or migrate --steps would.")
  boolean steps;

  @Option(
      names = "--online",
      description = "Plan as --online would: show what is staged, and the hazards that remain.")
  boolean online;

  @Option(
      names = "--fail-on",
      paramLabel = "TYPE",
      split = ",",
      description =
          "Exit 1 on these hazards, unless a comment allows them: any, blocking-index, scan-under-lock, type-change, table-rewrite, blocking-drop,"
              + " whole-table-update, data-loss, breaks-clients, required-column, nondeterministic-dml, plain-password, unknown-statement. The last fails with any of the others too.")
  List<String> failOn = new ArrayList<>();

  @Option(
      names = "--from",
      paramLabel = "VERSION",
      description =
          "In a directory, begin with this version. The older files only tell what the schema is.")
  @Nullable String from;

  @Option(
      names = "--report",
      paramLabel = "FORMAT",
      description = "Print the hazards and refusals as sarif, or as github workflow annotations.")
  @Nullable String format;

  @Option(
      names = "--undo",
      paramLabel = "FILE",
      description = "The script's undo script, to be warned of the data that it drops.")
  @Nullable String undo;

  @Option(
      names = "--live",
      description =
          "Also ask the nodes for sizes, rows and obstacles, and change nothing. Of a directory it takes the pending files. Exits 1 if the run would be refused.")
  boolean live;

  @Mixin PendingFiles pending;
  @Mixin NodeOptions nodes;
  @Mixin FolderOptions folders;
  @Mixin ClientOptions options;

  @Override
  public Integer call() throws Exception {
    Set<String> fatal = fatalTypes();
    if (format != null && (options.json || !format.matches("(?i)sarif|github"))) {
      throw new Problem(
          options.json ? "give --report or --json, not both" : "--report takes sarif or github");
    }
    boolean isDirectory = paths.size() > 1 || Files.isDirectory(Path.of(paths.get(0)));
    if (!isDirectory && from != null) {
      throw new Problem("--from goes with a directory");
    }
    if (isDirectory && undo != null) {
      throw new Problem("--undo goes with one script; a directory has its own down parts");
    }
    Stream.of(
            "--node",
            "--config",
            "--tenants",
            "--target",
            "--shared",
            "--tenant-batch",
            "--import",
            "--baseline",
            "--mark-applied")
        .filter(flag -> !live && options.has(flag))
        .findFirst()
        .ifPresent(
            flag -> {
              throw new Problem(flag + " goes with --live");
            });
    if (live && from != null) {
      throw new Problem("--live takes the files that are pending, so it does not go with --from");
    }
    try {
      return live
          ? nodes.run(options, Use.READS, null, client -> plan(client, isDirectory, fatal))
          : plan(null, isDirectory, fatal);
    } catch (Problem refused) {
      annotate(Annotation.of(refused, isDirectory ? null : paths.get(0)));
      throw refused;
    }
  }

  /** Without a client, no node is asked. */
  private int plan(@Nullable Client client, boolean isDirectory, Set<String> fatal) {
    LivePlan question = new LivePlan();
    List<Annotation> obstacles = new ArrayList<>();
    Supplier<@Nullable LivePlanReport> asking =
        () -> client == null ? null : question.ask(client, online, pending, obstacles);
    if (!isDirectory) {
      PlanReport plan = ofScript(paths.get(0), question);
      return judge(
          plan,
          PlanText::ofScript,
          plan.hazards(),
          plan.warnings(),
          fatal,
          asking.get(),
          obstacles);
    }
    List<Path> roots = paths.stream().map(Path::of).toList();
    DirectoryPlanner planner =
        new DirectoryPlanner(
            new Script.Wishes(steps, online), folders.files.reading().schema().orElse(null));
    DirectoryPlan plan;
    if (client == null) {
      plan = planner.from(folders.files.reading(), roots, from);
    } else {
      PendingFiles.Found found = pending.find(client, roots, folders, steps, online);
      found.scripts().forEach(question::add);
      plan = planner.of(found.directory(), found.scripts());
    }
    return judge(
        plan,
        PlanText::ofDirectory,
        plan.hazards(),
        plan.warnings(),
        fatal,
        asking.get(),
        obstacles);
  }

  private record Judged(
      @JsonUnwrapped Object plan,
      @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable LivePlanReport live,
      boolean passed) {}

  private <T> int judge(
      T plan,
      Function<T, String> asText,
      List<HazardReport> hazards,
      List<String> warnings,
      Set<String> fatal,
      @Nullable LivePlanReport answer,
      List<Annotation> obstacles) {
    Predicate<HazardReport> fails =
        hazard ->
            (fatal.contains(hazard.type())
                    || (!fatal.isEmpty()
                        && hazard.type().equals(Hazard.Type.UNKNOWN_STATEMENT.word())))
                && !hazard.allowed();
    long failed = hazards.stream().filter(fails).count();
    String verdict =
        failed == 0 ? "" : "Failed: " + Texts.count(failed, "hazard") + " of a type in --fail-on.";
    int exit =
        failed > 0 || (answer != null && answer.refused())
            ? Exit.FAILED
            : answer != null && !answer.silent().isEmpty() ? Exit.NO_ANSWER : Exit.DONE;
    String told = answer == null ? "" : "\n" + LivePlanText.of(answer) + "\n";
    if (format == null) {
      options
          .output()
          .result(
              new Judged(plan, answer, exit == Exit.DONE),
              same -> asText.apply(plan) + "\n" + told + verdict);
    } else {
      annotate(
          Stream.concat(
                  Annotation.of(hazards, warnings, paths.get(0), fails).stream(),
                  obstacles.stream())
              .toList());
      options
          .output()
          .progress(
              (told
                      + (exit == Exit.DONE
                          ? "Passed, with " + Texts.count(hazards.size(), "hazard") + "."
                          : verdict))
                  .strip());
    }
    return exit;
  }

  private Set<String> fatalTypes() {
    return failOn.stream()
        .flatMap(
            word ->
                word.strip().matches("(?i)any|all")
                    ? Stream.of(Hazard.Type.values())
                    : Stream.of(
                        Hazard.Type.named(word)
                            .orElseThrow(
                                () ->
                                    new Problem(
                                        "--fail-on takes any, or some of " + Hazard.Type.all()))))
        .map(Hazard.Type::word)
        .collect(Collectors.toSet());
  }

  private void annotate(List<Annotation> annotations) {
    if ("sarif".equalsIgnoreCase(format)) {
      options.output().line(Sarif.of(annotations).toPrettyString());
    } else if (format != null) {
      annotations.forEach(annotation -> options.output().line(annotation.forGitHub()));
    }
  }

  public static List<Plan> plan(String script, boolean steps, boolean online) {
    return showing(
        script,
        () -> {
          DownParts.refuse(script);
          return Planner.plan(script, steps, online);
        });
  }

  private static <T> T showing(String script, Supplier<T> reading) {
    try {
      return reading.get();
    } catch (Refused refused) {
      throw Stop.of(refused).showing(script);
    }
  }

  private PlanReport ofScript(String file, LivePlan question) {
    Choices choices = folders.files.reading().choices(Reading::standIn);
    String text = Scripts.read(file);
    String script = Tools.upPart(Path.of(file), text, choices);
    List<Plan> plans = plan(script, steps, online);
    question.add(file, script, steps);
    PlanReport report = showing(script, () -> PlanReports.of(script, plans, new Review()));
    Optional<String> given =
        Optional.ofNullable(undo)
            .map(path -> Tools.asUndo(Path.of(path), Scripts.read(path), choices));
    List<String> warnings = new ArrayList<>(report.warnings());
    DirectoryPlanner.warnOfDownPart(
        warnings,
        () ->
            given
                .or(() -> Tools.downPart(Path.of(file), text, choices))
                .flatMap(down -> Script.dataDropped("it", down)));
    return new PlanReport(
        report.steps(), report.statements(), report.pointsOfNoReturn(), report.hazards(), warnings);
  }
}
