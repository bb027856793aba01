package dev.lockstep.flow;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.lockstep.document.HistoryReport;
import dev.lockstep.follow.Client;
import dev.lockstep.input.Limits;
import dev.lockstep.input.Problem;
import dev.lockstep.migrate.Agenda;
import dev.lockstep.migrate.Directory;
import dev.lockstep.migrate.Import;
import dev.lockstep.migrate.KeptTable;
import dev.lockstep.migrate.Marks;
import dev.lockstep.migrate.Reading;
import dev.lockstep.migrate.Recorded;
import dev.lockstep.migrate.SchemaSetting;
import dev.lockstep.migrate.Script;
import dev.lockstep.migrate.State;
import dev.lockstep.migrate.ToolHistories;
import dev.lockstep.migrate.UndoOrder;
import dev.lockstep.migrate.Undone;
import dev.lockstep.request.FilesRequest;
import dev.lockstep.request.HistoryName;
import dev.lockstep.request.MarkRequest;
import dev.lockstep.request.SentFile;
import dev.lockstep.schemas.ToolRow;
import dev.lockstep.sql.ScriptText;
import dev.lockstep.submission.SubmitOption;
import dev.lockstep.submission.SubmitOptions;
import dev.lockstep.tools.Body;
import dev.lockstep.tools.FilesRefused;
import dev.lockstep.tools.MigrationFile;
import dev.lockstep.tools.MigrationFile.Role;
import dev.lockstep.tools.Refusals;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A directory and a fleet's history during one {@code migrate}: it brings the history up to date,
 * and queues files.
 */
public final class MigrateRun {
  /** Of scripts, in one request. */
  private static final int BATCH = Limits.SCRIPT_BYTES / 2;

  public final Directory directory;

  /** The position of the last file wanted. */
  final int target;

  private final Client client;
  private final Past options;
  private final OtherHistories neighbours;
  private final ToolHistories others;
  private final HistoryReport history;
  final HistoryName which;
  final Undone undone;
  private final Map<String, Recorded> records;
  private @Nullable SchemaSetting schema;
  private String table;
  private Agenda agenda;
  private @Nullable Recorded lastSent;
  private Map<String, ToolRow> rows = Map.of();
  private Set<String> marked = Set.of();

  public MigrateRun(Client client, Subject subject, Past options, @Nullable String targetName) {
    which = subject.history();
    Reading files = subject.reading();
    this.client = client;
    this.options = options;
    table = requireNonNullElse(options.table(), "flyway_schema_history").replaceFirst(".*\\.", "");
    history = client.api().history(which);
    if (!Objects.equals(history.history(), which.given())) {
      throw new Problem(
          "the server is of a release that has only one history, so it does not take --history; upgrade it");
    }
    neighbours = new OtherHistories(client, which, history);
    others =
        new ToolHistories(
            () ->
                client
                    .api()
                    .toolHistories(Stream.ofNullable(options.table()).toList(), which.shared()),
            isPerTenant(),
            found -> !found.named() && neighbours.keeperOf(place -> place.is(found)).isPresent());
    schema = files.schema().orElse(null);
    if (schema != null && isPerTenant()) {
      throw new Problem(
          "in this fleet each file runs in every tenant's schema, so --schema goes only with --shared");
    }
    directory = files.read(subject.roots(), this::session);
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
    if (options.baseline() != null) {
      marks.put(State.BASELINE, Marks.baseline(directory, agenda, options.baseline(), undone));
    } else if (options.importing() && wasFresh) {
      marks.put(State.IMPORTED, imported());
    } else if (wasFresh && agenda.due().stream().anyMatch(file -> file.role().isMigration())) {
      Import.requireNoneHasRun(directory, others);
    }
    List<MigrationFile> marked = new ArrayList<>();
    options
        .marked()
        .forEach(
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
    Marks.requireNoneUnlabelled(agenda, history, wasFresh && options.baseline() == null);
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
            directory, others, schema == null ? null : schema.first(), options.table() != null);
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
                state.word(),
                which.shared(),
                which.given(),
                marks.stream().map(Recorded::named).toList()));
  }

  /**
   * A file that has failed and is gone from the folder is no longer anybody's worry. A folder that
   * lacks applied files may be the wrong one.
   */
  void abandonRemoved() {
    Set<Recorded> kept = agenda.lines.stream().map(Agenda.Line::record).collect(Collectors.toSet());
    List<SentFile> removed =
        records.values().stream()
            .filter(record -> !record.stands() && !kept.contains(record))
            .map(Recorded::named)
            .toList();
    if (!removed.isEmpty() && agenda.inState(State.MISSING).isEmpty()) {
      client
          .api()
          .mark(new MarkRequest(MarkRequest.ABANDONED, which.shared(), which.given(), removed));
    }
  }

  List<Script> scripts(@Nullable String urgent, Script.Wishes wishes) {
    List<MigrationFile> due = urgent == null ? agenda.due() : agenda.urgent(urgent);
    neighbours.requireNoneHas(due);
    return Script.of(directory.tool, due, schema, wishes);
  }

  /**
   * The files that migrate would run now. It records nothing, and refuses what migrate would. An
   * older file counts, as under --out-of-order.
   */
  public List<Script> pending(boolean steps, boolean online) {
    takeMarks();
    requireNonePartlyUndone();
    agenda.check(true);
    return scripts(null, new Script.Wishes(steps, online, isPerTenant()));
  }

  /** The table that the history keeps, or is to keep from this run on. */
  Optional<KeptTable> keptTable() {
    Optional<KeptTable.Place> place =
        Boolean.FALSE.equals(options.keepsTable())
            ? Optional.empty()
            : KeptTable.Place.remembered(records);
    if (place.isEmpty() && Boolean.TRUE.equals(options.keepsTable())) {
      KeptTable.Place found =
          KeptTable.find(directory, others, schema().orElse(null), options.table());
      neighbours
          .keeperOf(found::equals)
          .ifPresent(
              other -> {
                throw new Problem(
                    "history "
                        + other
                        + " keeps the table "
                        + found
                        + " already; name another with --history-table");
              });
      place = Optional.of(found);
    }
    return place.map(each -> new KeptTable(directory.tool, each));
  }

  /**
   * The scripts with the one that brings the kept table up to date, if that is due. Their rows are
   * sent with them from now on.
   */
  List<Script> keeping(KeptTable table, List<Script> scripts, boolean edited) {
    scripts.stream()
        .filter(
            script ->
                isPerTenant()
                    && script.file().role().isMigration()
                    && ScriptText.saysShared(script.source().sql()))
        .findFirst()
        .ifPresent(
            script -> {
              throw new FilesRefused(
                  script.file().path(),
                  null,
                  "it is shared, so it cannot write its row in each tenant's history table; move it to a folder of its own, and apply that with --shared");
            });
    rows = table.rows(scripts.stream().map(Script::file).toList(), records, false);
    List<Script> all = new ArrayList<>(scripts);
    all.addAll(
        (int) scripts.stream().takeWhile(script -> script.file().role() == Role.SCHEMA).count(),
        Script.of(
            directory.tool,
            table.due(agenda, records, edited).stream().toList(),
            null,
            new Script.Wishes(false, false)));
    return all;
  }

  /** Returns whether the history had kept a table, and is asked not to. */
  boolean forgetTable() {
    boolean forgets =
        Boolean.FALSE.equals(options.keepsTable())
            && KeptTable.Place.remembered(records).isPresent();
    if (forgets) {
      record(State.MARKED, List.of(KeptTable.forgetting()));
    }
    return forgets;
  }

  /** By key, the rows that undoing these files in this order removes from the kept table. */
  Map<String, ToolRow> rowsToRemove(List<MigrationFile> files) {
    return keptTable().map(table -> table.rows(files, records, true)).orElse(Map.of());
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
   * As one request, unless the files are very large and no group. Each request names the file
   * before its first: the last one that this run has sent, or else the newest applied one, which
   * another client may be undoing. Returns the history afterwards.
   */
  HistoryReport submit(
      List<Script> scripts, SubmitOptions flags, boolean outOfOrder, boolean group) {
    HistoryReport after = history;
    for (int next = 0; next < scripts.size(); ) {
      SubmitOptions options = next == 0 ? flags : flags.with(SubmitOption.HOLD, false);
      List<SentFile> batch = new ArrayList<>();
      Optional.ofNullable(lastSent).or(agenda::newest).map(Recorded::named).ifPresent(batch::add);
      long size = 0;
      do {
        Script script = scripts.get(next++);
        String sql = script.source().sql();
        lastSent = agenda.describe(script.file(), State.QUEUED);
        batch.add(lastSent.sent(script, rows.get(script.file().key())));
        size += sql.length();
      } while (next < scripts.size()
          && (group || size + scripts.get(next).source().sql().length() <= BATCH));
      after =
          client.api().migrate(new FilesRequest(batch, outOfOrder, group, which.given(), options));
    }
    return after;
  }
}
