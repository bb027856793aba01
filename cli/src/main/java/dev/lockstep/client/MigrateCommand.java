package dev.lockstep.client;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.events.Limits;
import dev.lockstep.events.Problem;
import dev.lockstep.migrate.Agenda;
import dev.lockstep.migrate.Directory;
import dev.lockstep.migrate.Import;
import dev.lockstep.migrate.MigrationFile;
import dev.lockstep.migrate.Placeholders;
import dev.lockstep.migrate.Script;
import dev.lockstep.query.Reports;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code lockstep migrate}. */
@CommandLine.Command(
    name = "migrate",
    description = "Apply the pending files of a migration directory, each as one saga.",
    footer =
        "%nExamples:%n  lockstep migrate db/migration%n  lockstep migrate --list db/migration%n  lockstep migrate --import db/migration")
public final class MigrateCommand implements Callable<Integer> {
  /** Of scripts, in one request. */
  private static final int BATCH = Limits.SCRIPT_BYTES / 2;

  @Parameters(
      paramLabel = "DIR",
      arity = "1..*",
      description = "Folders of Flyway, golang-migrate, sqlx, Prisma, Diesel, goose or dbmate.")
  List<Path> roots;

  @Option(names = "--list", description = "Show applied and pending files, and change nothing.")
  boolean list;

  @Option(names = "--target", paramLabel = "VERSION", description = "Stop after this version.")
  @Nullable String target;

  @Option(
      names = "--baseline",
      paramLabel = "VERSION",
      description = "First record the files up to this version as applied, without running them.")
  @Nullable String baseline;

  @Option(
      names = "--import",
      description =
          "First take over the old tool's history table, which must agree across the nodes.")
  boolean importing;

  @Option(
      names = "--history-table",
      paramLabel = "NAME",
      description = "That table, if it has another name or schema than usual.")
  @Nullable String table;

  @Option(
      names = "--mark-applied",
      paramLabel = "VERSION",
      description =
          "First record this version or file as applied, as it is now, without running it.")
  List<String> marked = new ArrayList<>();

  @Option(
      names = "--out-of-order",
      description = "Also apply files that are older than one already applied.")
  boolean outOfOrder;

  @Option(
      names = "--steps",
      description =
          "Run a file that cannot be atomic as a chain of atomic steps. A file's own no-transaction marker does so too.")
  boolean steps;

  @Option(names = "--detach", description = "Return once the files are queued.")
  boolean detach;

  @Option(
      names = "--timeout",
      paramLabel = "D",
      description = "Stop waiting after this long. The chain goes on.")
  @Nullable Duration timeout;

  @Mixin DirectoryOptions files;
  @Mixin SagaOptions how;
  @Mixin ClientOptions options;

  @Override
  public Integer call() throws InterruptedException {
    if ((list && (importing || baseline != null || !marked.isEmpty()))
        || (importing && baseline != null)) {
      throw new Problem(
          list
              ? "--list changes nothing, so it does not go with --baseline, --import or --mark-applied"
              : "give --baseline or --import, not both");
    }
    Directory directory = files.read(roots);
    Placeholders placeholders = files.placeholders();
    String rank =
        target == null || target.equalsIgnoreCase("latest")
            ? null
            : directory.require("--target", target).rank();
    Client client = options.client();
    MigrateReport report = new MigrateReport(options.output(), directory);
    JsonNode history = client.get("/migrations");
    Agenda agenda = new Agenda(directory, history, placeholders, rank);
    if (list) {
      return report.list(agenda);
    }
    if (how.requireAll) {
      report.requireAll(client.get("/nodes"));
    }
    Map<String, List<MigrationFile>> marks = marks(client, directory, agenda);
    agenda.requireNoneHasRun(
        history, marks.values().stream().flatMap(List::stream).toList(), baseline != null);
    for (Map.Entry<String, List<MigrationFile>> mark : marks.entrySet()) {
      ObjectNode body = Reports.object().put("state", mark.getKey());
      mark.getValue().stream().map(agenda::describe).forEach(body.putArray("files")::add);
      history = client.post("/migrations/marks", body);
      report.marked(mark.getKey(), mark.getValue());
    }
    agenda = marks.isEmpty() ? agenda : new Agenda(directory, history, placeholders, rank);
    agenda.check(outOfOrder);
    List<Script> scripts = Script.of(agenda.due(), placeholders, steps);
    MigrateProgress progress =
        new MigrateProgress(client, options.output(), scripts, history.path("version").asLong());
    history = scripts.isEmpty() ? history : submit(client, agenda, scripts);
    if (!detach && !scripts.isEmpty()) {
      history = progress.follow(history, timeout);
      progress.warnings.forEach((warning, saga) -> report.warn(saga + ": " + warning));
    }
    report.noteLeftOut(client.poll("/nodes"), detach || scripts.isEmpty());
    return report.end(agenda, history, client, detach);
  }

  /** What to record as applied before anything runs, by the state that it gets. */
  private Map<String, List<MigrationFile>> marks(
      Client client, Directory directory, Agenda agenda) {
    Map<String, List<MigrationFile>> marks = new LinkedHashMap<>();
    String foreign =
        "/migrations/foreign"
            + (table == null ? directory.convention.tables() : List.of(table))
                .stream()
                    .map(name -> "table=" + Client.encode(name))
                    .collect(Collectors.joining("&", "?", ""));
    if (baseline != null) {
      marks.put("baseline", agenda.upTo(directory, baseline));
    } else if (importing && agenda.isFresh()) {
      marks.put(
          "imported",
          Import.agreed(directory, client.get(foreign).path("nodes"), files.placeholders()));
    } else if (agenda.isFresh()
        && !agenda.due().isEmpty()
        && Import.isPossible(directory, client.get(foreign).path("nodes"))) {
      throw new Problem(
          "the nodes have a history table of "
              + directory.convention.word()
              + ", so some of these files have run already; take it over with --import, or use --baseline");
    }
    marks.put(
        "marked",
        marked.stream().map(version -> directory.require("--mark-applied", version)).toList());
    marks.values().removeIf(List::isEmpty);
    return marks;
  }

  /**
   * As one request, unless the files are very large. Each further request names the last file of
   * the one before.
   */
  private JsonNode submit(Client client, Agenda agenda, List<Script> scripts) {
    int next = 0;
    while (true) {
      ObjectNode body = how.body().put("outOfOrder", outOfOrder);
      ArrayNode batch = body.putArray("files");
      if (next > 0) {
        batch.add(agenda.describe(scripts.get(next - 1).file()));
      }
      long size = 0;
      do {
        Script script = scripts.get(next++);
        batch.add(
            agenda.describe(script.file()).put("sql", script.sql()).put("steps", script.steps()));
        size += script.sql().length();
      } while (next < scripts.size() && size + scripts.get(next).sql().length() <= BATCH);
      JsonNode history = client.post("/migrations", body);
      if (next == scripts.size()) {
        return history;
      }
    }
  }
}
