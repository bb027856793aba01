package dev.lockstep.client;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.cli.Exit;
import dev.lockstep.cli.Output;
import dev.lockstep.cli.Stop;
import dev.lockstep.events.Texts;
import dev.lockstep.migrate.Agenda;
import dev.lockstep.migrate.Directory;
import dev.lockstep.migrate.MigrationFile;
import dev.lockstep.query.Reports;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What {@code lockstep migrate} says, as JSON or as text, and its exit code. */
final class MigrateReport {
  private final Output output;
  private final ObjectNode report = Reports.object();
  private List<String> leftOut = List.of();

  MigrateReport(Output output, Directory directory) {
    this.output = output;
    report.put("format", directory.convention.word()).putArray("marked");
    directory.notes.forEach(this::warn);
    report.withArray("warnings");
  }

  void marked(String state, List<MigrationFile> files) {
    files.forEach(file -> report.withArray("marked").add(file.name()));
    output.progress(
        "Recorded "
            + (files.size() == 1 ? files.get(0).name() : files.size() + " files")
            + " as applied ("
            + state
            + ").");
  }

  int list(Agenda agenda) {
    ArrayNode migrations = report.putArray("migrations");
    List<List<String>> rows =
        new ArrayList<>(List.of(List.of("MIGRATION", "STATE", "SINCE", "NOTE")));
    for (Agenda.Line line : agenda.lines) {
      MigrationFile file = line.file();
      JsonNode record = requireNonNullElse(line.record(), Reports.object());
      ObjectNode entry =
          migrations
              .addObject()
              .put("name", line.name())
              .put("state", line.state())
              .put("kind", file == null ? null : Reports.word(file.role()))
              .put("version", file == null ? null : file.version())
              .put("saga", record.path("saga").textValue())
              .put("time", record.path("time").textValue());
      rows.add(
          List.of(
              line.name(),
              line.state(),
              SagaText.field(entry, "time").replaceAll("\\.\\d+", ""),
              line.state().equals("failed")
                  ? "see lockstep status " + SagaText.field(entry, "saga")
                  : file != null && file.role() == MigrationFile.Role.CODE ? "not SQL" : ""));
    }
    output.result(
        report,
        all ->
            Output.table(rows)
                + agenda.lines.stream()
                    .collect(
                        Collectors.groupingBy(
                            Agenda.Line::state, LinkedHashMap::new, Collectors.counting()))
                    .entrySet()
                    .stream()
                    .map(count -> count.getValue() + " " + count.getKey())
                    .collect(
                        Collectors.joining(
                            ", ", "", agenda.lines.isEmpty() ? "No migrations." : ".")));
    return Exit.DONE;
  }

  /** {@code agenda} is from before the run, and {@code history} from after it. */
  int end(Agenda agenda, JsonNode history, Client client, boolean detached) {
    List<String> missing =
        agenda.lines.stream().filter(line -> line.file() == null).map(Agenda.Line::name).toList();
    if (!missing.isEmpty()) {
      warn(
          "the directory lacks "
              + Texts.count(missing.size(), "migration")
              + " that the fleet has, such as "
              + missing.get(missing.size() - 1));
    }
    Map<String, JsonNode> records = MigrateProgress.byKey(history);
    ArrayNode applied = report.put("version", history.path("version").asLong()).putArray("applied");
    ArrayNode queued = report.putArray("queued");
    ArrayNode notApplied = report.putArray("notApplied");
    List<String> open = new ArrayList<>();
    for (MigrationFile file : agenda.due()) {
      JsonNode record = requireNonNull(records.get(file.key()));
      String state = record.path("state").asText();
      (state.equals("queued") ? queued : state.equals("failed") ? notApplied : applied)
          .add(file.name());
      if (state.equals("queued") || state.equals("failed")) {
        open.add(record.path("saga").asText());
      }
    }
    if (!notApplied.isEmpty()) {
      JsonNode saga = client.status(open.get(0));
      report.set("saga", saga);
      report.set("error", saga.path("error"));
      boolean cancelled = saga.path("cancelled").asBoolean();
      return finish(
          "failed",
          SagaText.describe(saga)
              + "\n"
              + notApplied.get(0).asText()
              + (cancelled ? " was cancelled. " : " failed. ")
              + (applied.isEmpty()
                  ? ""
                  : "This run applied " + Texts.count(applied.size(), "file") + " before it. ")
              + (notApplied.size() > 1
                  ? "The " + (notApplied.size() - 1) + " after it did not run. "
                  : "")
              + (cancelled ? "Run migrate again to go on." : "Mend it, and run migrate again."),
          Exit.FAILED);
    }
    String done =
        !queued.isEmpty()
            ? "Queued "
                + Texts.count(queued.size(), "migration")
                + ", which go on without this client; the id to ask about is "
                + open.get(open.size() - 1)
                + "."
            : applied.isEmpty()
                ? ""
                : "Applied "
                    + Texts.count(applied.size(), "migration")
                    + "; the fleet is at version "
                    + report.path("version")
                    + ".";
    report.put("id", open.isEmpty() ? null : open.get(open.size() - 1));
    if (!queued.isEmpty() && !detached) {
      return finish("running", done, Exit.NO_ANSWER);
    }
    MigrationFile code = agenda.obstacle().orElse(null);
    if (code != null) {
      String message =
          code.name()
              + " is due, and is not SQL. Run it on every node yourself, then go on with --mark-applied "
              + code.version();
      report.putObject("error").put("message", message).putNull("line");
      return finish(
          "stopped", (done + "\n" + message).strip(), done.isEmpty() ? Exit.REFUSED : Exit.FAILED);
    }
    return finish(
        done.isEmpty() ? "up-to-date" : queued.isEmpty() ? "applied" : "queued",
        (!done.isEmpty()
                ? done
                : leftOut.isEmpty()
                    ? "Nothing to do: the fleet is up to date."
                    : "Nothing to do: the members are up to date.")
            + (leftOut.isEmpty() ? "" : " Left out: " + Texts.names(leftOut) + "."),
        Exit.DONE);
  }

  private int finish(String state, String summary, int exit) {
    output.result(
        report
            .put("state", state)
            .put("summary", summary.lines().reduce((first, last) -> last).orElse("")),
        all -> summary);
    return exit;
  }

  /** Stops the command unless every node is a member. */
  void requireAll(JsonNode fleet) {
    noteLeftOut(fleet, false);
    if (!leftOut.isEmpty()) {
      throw new Stop(
              Exit.REFUSED,
              "--require-all was given, and "
                  + Texts.names(absentees(fleet).map(MigrateReport::describe).toList())
                  + "; nothing was applied",
              null)
          .with(report.deepCopy().retain("leftOut"));
    }
  }

  /** A run with sagas of its own has their warnings, and needs no more. */
  void noteLeftOut(JsonNode fleet, boolean warns) {
    leftOut = absentees(fleet).map(node -> node.path("name").asText()).toList();
    leftOut.forEach(report.putArray("leftOut")::add);
    absentees(fleet)
        .filter(node -> warns)
        .forEach(
            node ->
                warn(
                    describe(node)
                        + ", at version "
                        + node.path("version")
                        + " of "
                        + fleet.path("version")));
  }

  private static Stream<JsonNode> absentees(JsonNode fleet) {
    return fleet
        .path("nodes")
        .valueStream()
        .filter(
            node ->
                !node.path("member").asBoolean() && !node.path("state").asText().equals("removed"));
  }

  private static String describe(JsonNode node) {
    return "node " + node.path("name").asText() + " is " + node.path("state").asText();
  }

  void warn(String warning) {
    report.withArray("warnings").add(warning);
    output.progress("Warning: " + warning);
  }
}
