package dev.lockstep.flow;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.lockstep.document.Commands;
import dev.lockstep.document.ErrorReport;
import dev.lockstep.document.FleetReport;
import dev.lockstep.document.HistoryReport;
import dev.lockstep.document.NodeReport;
import dev.lockstep.document.SagaReport;
import dev.lockstep.follow.Client;
import dev.lockstep.follow.SagaText;
import dev.lockstep.input.Texts;
import dev.lockstep.migrate.Agenda;
import dev.lockstep.migrate.Recorded;
import dev.lockstep.migrate.Script;
import dev.lockstep.migrate.State;
import dev.lockstep.output.Exit;
import dev.lockstep.output.Output;
import dev.lockstep.output.Stop;
import dev.lockstep.tools.MigrationFile;
import dev.lockstep.tools.MigrationFile.Role;
import dev.lockstep.tools.Tool;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What {@code lockstep migrate} says, as JSON or as text, and its exit code. */
final class MigrateReport {
  final MigrateResultBuilder fields = MigrateResultBuilder.builder();
  private final List<String> marked = new ArrayList<>();
  private final List<String> warnings = new ArrayList<>();

  private final Output output;
  private List<String> leftOut = List.of();
  private String deferred = "";

  /** The highest applied migration, if it is above the target. */
  private Optional<String> beyondTarget = Optional.empty();

  /** The one file that was asked for. */
  private Optional<String> urgent = Optional.empty();

  MigrateReport(Output output, Tool tool) {
    this.output = output;
    fields.format(tool.word()).marked(marked).warnings(warnings);
    tool.notes.forEach(this::warn);
  }

  void marked(State state, List<Recorded> marks) {
    List<String> names =
        marks.stream().filter(mark -> !Role.SCHEMA.hasKey(mark.key())).map(Recorded::name).toList();
    marked.addAll(names);
    if (!names.isEmpty()) {
      output.progress(
          "Recorded "
              + (names.size() == 1 ? names.get(0) : names.size() + " files")
              + " as applied ("
              + state.word()
              + ").");
    }
  }

  void noteUrgent(String version) {
    urgent = Optional.of(version);
  }

  void noteDeferred(String words) {
    deferred = " " + words;
  }

  /** A sentence about the files that a trial leaves pending, after a blank; or nothing. */
  String deferred() {
    return deferred;
  }

  void noteSchema(Optional<String> schema) {
    fields.schema(new MigrateResult.Schema(schema.orElse(null)));
  }

  void noteAgenda(Agenda agenda, int target) {
    List<Agenda.Line> missing = agenda.inState(State.MISSING);
    if (!missing.isEmpty()) {
      warn(
          "the directory lacks "
              + Texts.count(missing.size(), "migration")
              + " that the fleet has, such as "
              + missing.get(missing.size() - 1).name());
    }
    fields.skipped(agenda.inState(State.SKIPPED).stream().map(Agenda.Line::name).toList());
    beyondTarget = agenda.appliedBeyond(target);
    beyondTarget.ifPresent(
        name -> warn("--target is below " + name + ", which the fleet has applied"));
  }

  /** {@code agenda} is from before the run, and {@code history} from after it. */
  int end(
      Agenda agenda,
      List<Script> scripts,
      HistoryReport history,
      Client client,
      boolean detached,
      boolean asksForApproval) {
    Map<String, Recorded> records = Recorded.all(history);
    List<String> applied = new ArrayList<>();
    List<String> queued = new ArrayList<>();
    List<String> notApplied = new ArrayList<>();
    List<String> callbacks = new ArrayList<>();
    fields
        .version(history.version())
        .applied(applied)
        .queued(queued)
        .notApplied(notApplied)
        .callbacks(callbacks);
    Map<String, List<Script>> open = new LinkedHashMap<>();
    for (Script script : scripts) {
      MigrationFile file = script.file();
      Recorded record = requireNonNull(records.get(file.key()));
      if (record.state() == State.QUEUED || !record.stands()) {
        (record.stands() ? queued : notApplied).add(file.name());
        open.computeIfAbsent(requireNonNull(record.saga()), saga -> new ArrayList<>()).add(script);
      } else if (file.role() != Role.SCHEMA) {
        (file.role() == Role.CALLBACK ? callbacks : applied).add(file.name());
      }
    }
    List<String> ids = List.copyOf(open.keySet());
    if (!ids.isEmpty()) {
      SagaReport first = client.status(ids.get(0));
      if (!notApplied.isEmpty()) {
        List<Script> own = open.values().iterator().next();
        return failed(first, own, applied.size(), Math.max(0, notApplied.size() - own.size()));
      }
      if (first.awaitsApproval()
          && first.wave() != null
          && (detached || (asksForApproval && first.isOnTrial()))) {
        return onTrial(first);
      }
      if (first.awaitsApproval() && (detached || (asksForApproval && first.waitsForPerson()))) {
        return held(first.id());
      }
    }
    about(ids.isEmpty() ? null : ids.get(ids.size() - 1));
    String schema = requireNonNull(fields.schema()).schema();
    String done =
        !queued.isEmpty()
            ? "Queued "
                + Texts.count(queued.size(), "migration")
                + ", which go on without this client; the id to ask about is "
                + ids.get(ids.size() - 1)
                + "."
            : applied.isEmpty()
                ? ""
                : "Applied "
                    + Texts.count(applied.size(), "migration")
                    + "; the fleet is at version "
                    + history.version()
                    + ".";
    if (!queued.isEmpty() && !detached) {
      return finish("running", done, Exit.NO_ANSWER);
    }
    if (agenda.obstacle().isPresent()) {
      return stopped(agenda.obstacle().get(), done);
    }
    return finish(
        !done.isEmpty()
            ? queued.isEmpty() ? "applied" : "queued"
            : beyondTarget.isPresent() ? "past-target" : "up-to-date",
        (done.isEmpty() ? nothingDone() : done)
            + (schema != null && !done.isEmpty() ? " Its files run in schema " + schema + "." : "")
            + (callbacks.isEmpty() ? "" : " Ran " + Texts.count(callbacks.size(), "callback") + ".")
            + (leftOut.isEmpty() ? "" : " Left out: " + Texts.names(leftOut) + "."),
        Exit.DONE);
  }

  private int onTrial(SagaReport saga) {
    String id = saga.id();
    about(id).saga(saga);
    return finish(
        saga.isOnTrial() ? "trial" : "queued",
        SagaText.describe(saga)
            + (saga.isOnTrial()
                ? ""
                : "\nIt is not on trial yet. Follow it with lockstep wait --trial "
                    + Commands.quote(id))
            + (deferred.isEmpty() ? "" : "\n" + deferred.strip()),
        Exit.DONE);
  }

  int held(String id) {
    about(id);
    return finish(
        "held", "The files are queued, and wait for you. " + SagaText.decision(id), Exit.DONE);
  }

  private String nothingDone() {
    return beyondTarget
        .map(
            name ->
                "Nothing was run: the fleet is past the target, at "
                    + name
                    + ", and migrate undoes nothing; see lockstep undo.")
        .or(
            () ->
                marked.isEmpty()
                    ? Optional.empty()
                    : Optional.of(
                        "Recorded "
                            + Texts.count(marked.size(), "migration")
                            + " as applied, and no file is pending."))
        .or(() -> urgent.map(version -> "Nothing to do: " + version + " is applied already."))
        .orElse(
            "Nothing to do: the "
                + (leftOut.isEmpty() ? "fleet is" : "members are")
                + " up to date.");
  }

  /** {@code scripts} are the saga's, which are several in a group. */
  private int failed(SagaReport aborted, List<Script> scripts, int before, int after) {
    String named = aborted.error() == null ? null : aborted.error().file();
    Script script =
        scripts.stream()
            .filter(each -> each.file().name().equals(named))
            .findFirst()
            .orElse(scripts.get(0));
    SagaReport saga = script.source().relocate(aborted);
    fields.saga(saga).error(saga.error());
    boolean cancelled = saga.cancelled();
    // An error that PostgreSQL did not raise is not the file's fault.
    boolean atFault =
        saga.error() != null
            && saga.error().sqlstate() != null
            && !saga.error().message().startsWith("the undo script");
    return finish(
        "failed",
        SagaText.describe(saga)
            + "\n"
            + (scripts.size() > 1 && named == null ? "The group" : script.file().name())
            + (cancelled ? " was cancelled. " : atFault ? " failed. " : " was not applied. ")
            + (scripts.size() == 1
                ? ""
                : "None of the group's " + scripts.size() + " files is applied. ")
            + (before == 0
                ? ""
                : "This run applied " + Texts.count(before, "file") + " before it. ")
            + (after == 0 ? "" : "The " + after + " after it did not run. ")
            + (cancelled
                ? "Run migrate again to go on."
                : atFault
                    ? "Mend it, and run migrate again."
                    : "Remove the cause above, and run migrate again."),
        Exit.FAILED);
  }

  private int stopped(MigrationFile code, String done) {
    String message =
        code.name()
            + " is due, and is not SQL. Run it on every node yourself, then go on with --mark-applied "
            + code.version();
    fields.error(new ErrorReport(message, null).error());
    return finish(
        "stopped", (done + "\n" + message).strip(), done.isEmpty() ? Exit.REFUSED : Exit.FAILED);
  }

  int finish(String state, String summary, int exit) {
    fields.state(state).summary(summary.lines().reduce((first, last) -> last).orElse(""));
    print(summary);
    return exit;
  }

  MigrateResultBuilder about(@Nullable String id) {
    return fields.subject(new MigrateResult.Subject(id));
  }

  void print(String text) {
    output.result(fields.build(), all -> text);
  }

  /** Stops the command unless every node is a member. */
  void requireAll(FleetReport fleet) {
    noteLeftOut(fleet, false);
    if (!leftOut.isEmpty()) {
      throw new Stop(
              Exit.REFUSED,
              "--require-all was given, and "
                  + Texts.names(absentees(fleet).map(MigrateReport::describe).toList())
                  + "; nothing was applied",
              null)
          .with(document -> document.withLeftOut(leftOut));
    }
  }

  /** A run with sagas of its own has their warnings, and needs no more. */
  void noteLeftOut(FleetReport fleet, boolean warns) {
    leftOut = absentees(fleet).map(node -> node.name()).toList();
    fields.leftOut(leftOut);
    int tenantsLeftOut =
        fleet.nodes().stream().mapToInt(node -> requireNonNullElse(node.tenantsLeftOut(), 0)).sum();
    Optional.ofNullable(fleet.discoveryProblem())
        .ifPresent(problem -> warn("the list of nodes is not kept up: " + problem));
    if (warns && tenantsLeftOut > 0) {
      warn(
          "sagas leave out "
              + Texts.count(tenantsLeftOut, "tenant")
              + "; see lockstep tenant list");
    }
    absentees(fleet)
        .filter(node -> warns)
        .forEach(
            node ->
                warn(describe(node) + ", at version " + node.version() + " of " + fleet.version()));
  }

  /** The nodes that a run without a server was told to leave out. */
  void noteWithout(List<String> nodes) {
    leftOut = Stream.concat(leftOut.stream(), nodes.stream()).distinct().toList();
    fields.leftOut(leftOut);
  }

  private static Stream<NodeReport> absentees(FleetReport fleet) {
    return fleet.nodes().stream()
        .filter(node -> !node.member() && node.state() != NodeReport.State.REMOVED);
  }

  private static String describe(NodeReport node) {
    return "node "
        + node.name()
        + " is "
        + Texts.word(node.state())
        + (node.state() == NodeReport.State.BEHIND ? " (" + node.reason() + ")" : "");
  }

  void warn(String warning) {
    warnings.add(warning);
    output.warning(warning);
  }
}
