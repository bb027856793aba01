package dev.lockstep.command.migrate;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.lockstep.client.Client;
import dev.lockstep.document.HistoryReport;
import dev.lockstep.input.Limits;
import dev.lockstep.input.Problem;
import dev.lockstep.migrate.Agenda;
import dev.lockstep.migrate.Directory;
import dev.lockstep.migrate.DirectoryOptions;
import dev.lockstep.migrate.Import;
import dev.lockstep.migrate.Marks;
import dev.lockstep.migrate.Recorded;
import dev.lockstep.migrate.SchemaSetting;
import dev.lockstep.migrate.Script;
import dev.lockstep.migrate.State;
import dev.lockstep.migrate.ToolHistories;
import dev.lockstep.migrate.UndoOrder;
import dev.lockstep.migrate.Undone;
import dev.lockstep.request.FilesRequest;
import dev.lockstep.request.MarkRequest;
import dev.lockstep.request.SentFile;
import dev.lockstep.submission.SubmitOption;
import dev.lockstep.submission.SubmitOptions;
import dev.lockstep.tools.Body;
import dev.lockstep.tools.MigrationFile;
import dev.lockstep.tools.Refusals;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A directory and a fleet's history during one {@code migrate}: it brings the history up to date,
 * and queues files.
 */
final class MigrateRun {
  /** Of scripts, in one request. */
  private static final int BATCH = Limits.SCRIPT_BYTES / 2;

  final Directory directory;

  /** The position of the last file wanted. */
  final int target;

  private final Client client;
  private final HistoryOptions options;
  private final ToolHistories others;
  private final HistoryReport history;
  private final boolean shared;
  final Undone undone;
  private final Map<String, Recorded> records;
  private @Nullable SchemaSetting schema;
  private String table;
  private Agenda agenda;
  private @Nullable Recorded lastSent;
  private Set<String> marked = Set.of();

  MigrateRun(
      Client client,
      List<Path> roots,
      DirectoryOptions files,
      HistoryOptions options,
      @Nullable String targetName,
      boolean shared) {
    this.shared = shared;
    this.client = client;
    this.options = options;
    table = requireNonNullElse(options.table, "flyway_schema_history").replaceFirst(".*\\.", "");
    history = client.api().history(shared);
    others =
        new ToolHistories(
            () -> client.api().toolHistories(Stream.ofNullable(options.table).toList(), shared),
            isPerTenant());
    schema = files.schema().orElse(null);
    if (schema != null && isPerTenant()) {
      throw new Problem(
          "in this fleet each file runs in every tenant's schema, so --schema goes only with --shared");
    }
    directory = files.read(roots, this::session);
    target =
        targetName == null || targetName.equalsIgnoreCase("latest")
            ? Integer.MAX_VALUE
            : directory.lastUpTo("--target", targetName);
    records = Recorded.all(history);
    undone = new Undone(history);
    schema = schema == null ? SchemaSetting.remembered(records).orElse(null) : schema;
    agenda = new Agenda(directory, records, schema, target);
  }

  boolean isPerTenant() {
    return history.perTenant();
  }

  Agenda agenda() {
    return agenda;
  }

  /** The fleet's history before anything was queued. */
  HistoryReport history() {
    return history;
  }

  Optional<String> schema() {
    return Optional.ofNullable(schema).map(SchemaSetting::first);
  }

  private String session(String what) {
    return what.equals("table")
        ? table
        : what.equals("schema") && schema != null ? schema.first() : others.session(what);
  }

  /**
   * Takes in what has been applied without Lockstep, and returns it by its state. Nothing is sent
   * yet.
   */
  Map<State, List<Recorded>> takeMarks() {
    // The old tool's table and a pipeline's --baseline still name what has been undone since.
    boolean wasFresh = agenda.isFresh() && !undone.any();
    Map<State, List<MigrationFile>> marks = new LinkedHashMap<>();
    if (options.baseline != null) {
      marks.put(State.BASELINE, Marks.baseline(directory, agenda, options.baseline, undone));
    } else if (options.importing && wasFresh) {
      marks.put(State.IMPORTED, imported());
    } else if (wasFresh && agenda.due().stream().anyMatch(file -> file.role().isMigration())) {
      Import.requireNoneHasRun(directory, others);
    }
    List<MigrationFile> marked = new ArrayList<>();
    options.marked.forEach(
        name ->
            marked.addAll(
                name.equals(SchemaSetting.WORD) && schema != null
                    ? acceptSchema(schema.file())
                    : directory.require("--mark-applied", name)));
    marked.addAll(Marks.appliedWhole(directory, agenda, records, marked));
    marks.put(State.MARKED, marked);
    this.marked =
        marked.stream()
            .map(file -> agenda.describe(file, State.MARKED).key())
            .collect(Collectors.toSet());
    marks.values().removeIf(List::isEmpty);
    Map<State, List<Recorded>> described = new LinkedHashMap<>();
    marks.forEach(
        (state, files) ->
            described.put(
                state, files.stream().map(file -> agenda.describe(file, state)).toList()));
    // As the fleet does, a mark keeps the state of what is applied already.
    described
        .values()
        .forEach(
            all ->
                all.forEach(
                    mark ->
                        records.merge(
                            mark.key(),
                            mark,
                            (old, same) ->
                                old.stands()
                                    ? new Recorded(
                                        old.key(),
                                        mark.name(),
                                        mark.rank(),
                                        mark.checksum(),
                                        old.state(),
                                        old.saga(),
                                        old.time(),
                                        old.urgent())
                                    : mark)));
    agenda = marks.isEmpty() ? agenda : new Agenda(directory, records, schema, target);
    Marks.requireNoneUnlabelled(agenda, history, wasFresh && options.baseline == null);
    return described;
  }

  /**
   * Returns what to mark. Another schema than the remembered one is made pending instead: it may
   * not exist yet, and the files would then fall through to the next one in the search path.
   */
  private List<MigrationFile> acceptSchema(MigrationFile file) {
    Recorded before = records.get(file.key());
    if (before == null
        || (before.stands() && before.checksum().equals(file.content().checksum()))) {
      return List.of(file);
    }
    records.remove(file.key());
    agenda = new Agenda(directory, records, schema, target);
    return List.of();
  }

  /**
   * The later files were written for all of such a migration, and it does not run again by itself.
   */
  void requireNonePartlyUndone() {
    List<String> names =
        undone.partly().stream()
            .filter(key -> !marked.contains(key))
            .map(key -> requireNonNull(records.get(key)).name())
            .toList();
    if (!names.isEmpty()) {
      throw Refusals.of(
          "some steps of these files' down parts have committed, and a later one has failed; run undo again, or restore what is missing and give --mark-applied",
          names);
    }
  }

  /** The schema comes first, so that no run can find the files recorded without it. */
  private List<MigrationFile> imported() {
    Import old =
        new Import(
            directory, others, schema == null ? null : schema.first(), options.table != null);
    schema =
        schema != null
            ? schema
            : old.schema().map(name -> new SchemaSetting(List.of(name))).orElse(null);
    table = old.tableName();
    List<MigrationFile> files = old.agreed();
    return schema == null || files.isEmpty()
        ? files
        : Stream.concat(Stream.of(schema.file()), files.stream()).toList();
  }

  /** Returns the history afterwards. */
  HistoryReport record(State state, List<Recorded> marks) {
    return client
        .api()
        .mark(
            new MarkRequest(
                state.word(), shared, marks.stream().map(mark -> mark.sent(null, false)).toList()));
  }

  List<Script> scripts(@Nullable String urgent, Script.Wishes wishes) {
    return Script.of(
        directory.tool, urgent == null ? agenda.due() : agenda.urgent(urgent), schema, wishes);
  }

  UndoOrder undoOrder() {
    return new UndoOrder(
        agenda, history, () -> Import.order(directory, others, schema().orElse(null)));
  }

  List<Script> downParts(List<MigrationFile> files, Script.Wishes wishes) {
    return Script.undoing(directory.tool, files, schema, wishes);
  }

  /** {@code given} takes the place of the file's own. */
  Optional<Script> downPart(MigrationFile file, Optional<Body> given, Script.Wishes wishes) {
    return given
        .or(() -> directory.tool.down(file))
        .map(down -> Script.undoing(directory.tool, file, down, schema, wishes));
  }

  /**
   * As one request, unless the files are very large. Each request names the file before its first:
   * the last one that this run has sent, or else the newest applied one, which another client may
   * be undoing. Returns the history afterwards.
   */
  HistoryReport submit(List<Script> scripts, SubmitOptions flags, boolean outOfOrder) {
    HistoryReport after = history;
    for (int next = 0; next < scripts.size(); ) {
      SubmitOptions options = next == 0 ? flags : flags.with(SubmitOption.HOLD, false);
      List<SentFile> batch = new ArrayList<>();
      Optional.ofNullable(lastSent)
          .or(agenda::newest)
          .map(file -> file.sent(null, false))
          .ifPresent(batch::add);
      long size = 0;
      do {
        Script script = scripts.get(next++);
        String sql = script.source().sql();
        lastSent = agenda.describe(script.file(), State.QUEUED);
        batch.add(lastSent.sent(sql, script.steps()));
        size += sql.length();
      } while (next < scripts.size() && size + scripts.get(next).source().sql().length() <= BATCH);
      after = client.api().migrate(new FilesRequest(batch, outOfOrder, options));
    }
    return after;
  }
}
