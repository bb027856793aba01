package dev.lockstep.command.plan;

import com.fasterxml.jackson.annotation.JsonUnwrapped;
import dev.lockstep.client.ClientOptions;
import dev.lockstep.document.HazardReport;
import dev.lockstep.document.PlanReport;
import dev.lockstep.hazard.Hazard;
import dev.lockstep.hazard.Review;
import dev.lockstep.input.Problem;
import dev.lockstep.input.Refused;
import dev.lockstep.input.Texts;
import dev.lockstep.migrate.Directory;
import dev.lockstep.migrate.DirectoryOptions;
import dev.lockstep.migrate.SchemaSetting;
import dev.lockstep.migrate.Script;
import dev.lockstep.plan.DownParts;
import dev.lockstep.plan.Planner;
import dev.lockstep.report.PlanReports;
import dev.lockstep.schemas.Plan;
import dev.lockstep.terminal.Exit;
import dev.lockstep.terminal.Scripts;
import dev.lockstep.terminal.Stop;
import dev.lockstep.tools.Body;
import dev.lockstep.tools.Choices;
import dev.lockstep.tools.FilesRefused;
import dev.lockstep.tools.MigrationFile;
import dev.lockstep.tools.MigrationFile.Role;
import dev.lockstep.tools.Tools;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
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
        "Show how a script or a migration directory would run, and its hazards. Needs no server.",
    footer =
        "%nExamples:%n  lockstep plan add-email.sql%n  lockstep plan --from 42 --fail-on any --report github db/migration")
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

  @Mixin DirectoryOptions files;
  @Mixin ClientOptions options;

  @Override
  public Integer call() {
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
    try {
      if (isDirectory) {
        DirectoryPlan plan = ofDirectory();
        return judge(plan, PlanText::ofDirectory, plan.hazards(), plan.warnings(), fatal);
      }
      PlanReport plan = ofScript(paths.get(0));
      return judge(plan, PlanText::ofScript, plan.hazards(), plan.warnings(), fatal);
    } catch (Problem refused) {
      annotate(Annotation.of(refused, isDirectory ? null : paths.get(0)));
      throw refused;
    }
  }

  private record Judged(@JsonUnwrapped Object plan, boolean passed) {}

  private <T> int judge(
      T plan,
      Function<T, String> asText,
      List<HazardReport> hazards,
      List<String> warnings,
      Set<String> fatal) {
    Predicate<HazardReport> fails =
        hazard ->
            (fatal.contains(hazard.type())
                    || (!fatal.isEmpty()
                        && hazard.type().equals(Hazard.Type.UNKNOWN_STATEMENT.word())))
                && !hazard.allowed();
    long failed = hazards.stream().filter(fails).count();
    String verdict =
        failed == 0 ? "" : "Failed: " + Texts.count(failed, "hazard") + " of a type in --fail-on.";
    if (format == null) {
      options
          .output()
          .result(new Judged(plan, failed == 0), same -> asText.apply(plan) + "\n" + verdict);
    } else {
      annotate(Annotation.of(hazards, warnings, paths.get(0), fails));
      options
          .output()
          .progress(
              verdict.isEmpty()
                  ? "Passed, with " + Texts.count(hazards.size(), "hazard") + "."
                  : verdict);
    }
    return failed == 0 ? Exit.DONE : Exit.FAILED;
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

  /** For what only the nodes know. */
  public static String standIn(String what) {
    return what.equals("schema")
        ? "public"
        : what.equals("table") ? "flyway_schema_history" : "the_" + what;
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

  private PlanReport ofScript(String file) {
    Choices choices = files.choices(PlanCommand::standIn);
    String text = Scripts.read(file);
    String script = Tools.upPart(Path.of(file), text, choices);
    List<Plan> plans = plan(script, steps, online);
    PlanReport report = showing(script, () -> PlanReports.of(script, plans, new Review()));
    Optional<String> given =
        Optional.ofNullable(undo)
            .map(path -> Tools.asUndo(Path.of(path), Scripts.read(path), choices));
    List<String> warnings = new ArrayList<>(report.warnings());
    warnOfDownPart(
        warnings,
        () ->
            given
                .or(() -> Tools.downPart(Path.of(file), text, choices))
                .flatMap(down -> Script.dataDropped("it", down)));
    return new PlanReport(
        report.steps(), report.statements(), report.pointsOfNoReturn(), report.hazards(), warnings);
  }

  private DirectoryPlan ofDirectory() {
    SchemaSetting schema = files.schema().orElse(null);
    Directory directory =
        files.read(
            paths.stream().map(Path::of).toList(),
            what -> what.equals("schema") && schema != null ? schema.first() : standIn(what));
    int first =
        from == null ? 0 : directory.files.indexOf(directory.require("--from", from).get(0));
    DirectoryPlan report =
        new DirectoryPlan(
            directory.tool.word(),
            new ArrayList<>(),
            new ArrayList<>(),
            new ArrayList<>(directory.tool.notes));
    Review review = new Review();
    List<MigrationFile> planned = new ArrayList<>();
    for (int i = 0; i < directory.files.size(); i++) {
      MigrationFile file = directory.files.get(i);
      if (i < first && !directory.tool.runsLast(file)) {
        learn(review, file);
      } else if (file.role() == Role.CODE) {
        report.warnings().add(file.path() + " is not SQL; migrate stops before it");
      } else if (file.content().skipped() != null) {
        report.warnings().add(file.name() + " is skipped: " + file.content().skipped());
      } else {
        planned.add(file);
      }
    }
    Set<Path> callbacks = new HashSet<>();
    for (Script script :
        Script.of(directory.tool, planned, schema, new Script.Wishes(steps, online))) {
      for (Body body : directory.tool.frame(script.file(), script.body())) {
        if (body.equals(script.body())) {
          add(report, script.file().name(), body, script.steps(), review);
          warnOfDownPart(
              report.warnings(),
              () ->
                  Script.undoing(
                          directory.tool, script.file(), schema, new Script.Wishes(true, online))
                      .flatMap(Script::dataDropped));
        } else if (callbacks.add(body.path())) {
          add(report, String.valueOf(body.path().getFileName()), body, script.steps(), review);
        }
      }
    }
    return report;
  }

  /** A down part that cannot run keeps nobody from applying its migration. */
  private static void warnOfDownPart(List<String> warnings, Supplier<Optional<String>> warning) {
    try {
      warning.get().ifPresent(warnings::add);
    } catch (FilesRefused refused) {
      refused.faults.forEach(fault -> warnings.add("a down part could not run: " + fault));
    } catch (Refused refused) {
      warnings.add(
          "the down part could not run: line "
              + refused.refusal().getLine()
              + ": "
              + refused.getMessage());
    }
  }

  /** An older file need not be fit to run, and then teaches nothing. */
  private static void learn(Review review, MigrationFile file) {
    try {
      if (file.role() != Role.CODE && file.content().skipped() == null) {
        review.learn(file.content().body().plain());
      }
    } catch (Problem unreadable) {
      // At worst a later statement is taken for a hazard that it is not.
    }
  }

  private void add(DirectoryPlan report, String name, Body body, boolean inSteps, Review review) {
    String sql = "\n".repeat(body.firstLine() - 1) + body.plain();
    PlanReport plan;
    try {
      plan = PlanReports.of(sql, Planner.planMigration(sql, inSteps, online), review);
    } catch (Refused refused) {
      throw new FilesRefused(
          body.path(), refused.refusal().getLine(), refused.refusal().getMessage());
    }
    report.files().add(new DirectoryPlan.File(name, plan));
    plan.hazards().forEach(hazard -> report.hazards().add(hazard.withFile(body.path().toString())));
    plan.warnings().forEach(warning -> report.warnings().add(body.path() + ", " + warning));
  }
}
