package dev.lockstep.operation;

import static java.util.Objects.requireNonNull;

import dev.lockstep.connection.Db;
import dev.lockstep.connection.Replies;
import dev.lockstep.connection.SecretValues;
import dev.lockstep.input.Texts;
import dev.lockstep.ledger.Ledger;
import dev.lockstep.node.Job;
import dev.lockstep.plan.Groups;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.CopyData;
import dev.lockstep.schemas.Kind;
import dev.lockstep.schemas.Options;
import dev.lockstep.schemas.SecretUse;
import dev.lockstep.schemas.Splice;
import dev.lockstep.schemas.Statement;
import dev.lockstep.schemas.Target;
import dev.lockstep.schemas.Treatment;
import dev.lockstep.session.Fence;
import dev.lockstep.session.LockstepRole;
import dev.lockstep.session.NodeNames;
import dev.lockstep.session.RaisedError;
import dev.lockstep.session.Watch;
import dev.lockstep.sql.Sql;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** One run through a job's plan. It remembers where it is, so that an error can name its line. */
public final class ScriptRun {
  /** The position of what belongs to no statement of the script. */
  public static final int NOWHERE = -1;

  /** So many statements are read once for all tenants. */
  private static final int KEPT_READINGS = 1000;

  private record Reading(int position, Sql sql) {}

  public final Job job;
  public final NodeNames names;
  public final Fence fence;
  public final Watch watch;
  public final Ledger ledger;

  /** The fleet has committed this version already, so the node casts no vote. */
  public final boolean decided;

  /** While staging: the OIDs of the objects that the statements so far will drop. */
  final Set<Long> retired = new HashSet<>();

  /** In the transaction: the OID of what the statement at each position has made a tombstone. */
  final Map<Integer, Long> tombstones = new HashMap<>();

  private final Map<String, String> aliases = new HashMap<>();
  private final Map<Integer, Sql> readings = new HashMap<>();
  private int position = NOWHERE;
  private @Nullable Reading lastReading;
  private String sent = "";
  private @Nullable String tenant;
  private @Nullable String tenantPath;
  private @Nullable String row;

  public ScriptRun(
      Job job, NodeNames names, Fence fence, Watch watch, Ledger ledger, boolean decided) {
    this.decided = decided;
    this.ledger = ledger;
    this.job = job;
    this.names = names;
    this.fence = fence;
    this.watch = watch;
  }

  public List<Statement> statements() {
    return job.statements();
  }

  /** Whether another saga has committed since this one began to stage. */
  public boolean wasPassed() {
    return job.overlap().getPassedAt() > 0;
  }

  public Options options() {
    return job.work().getOptions();
  }

  public Statement moveTo(int next) throws SQLException {
    position = next;
    row = null;
    sent = "";
    watch.check();
    return statement();
  }

  /** What follows belongs to no statement of the script. */
  public void leave() {
    position = NOWHERE;
  }

  /** Goes back to a statement whose error has only now come. */
  public void failAt(int failed, String text) {
    position = failed;
    sent = failed == NOWHERE ? "" : text;
  }

  /** {@code path} is the statement that puts the tenant first in the search path. */
  public void enterTenant(String name, String path) {
    tenant = name;
    tenantPath = path;
    leave();
  }

  public void leaveTenant() {
    tenant = null;
    tenantPath = null;
    leave();
  }

  /** Says which tenant the error that follows is about. */
  public void failIn(@Nullable String name) {
    tenant = name;
  }

  /** Says by its key which row the error that follows is about. */
  public void failOn(@Nullable String key) {
    row = key;
  }

  public @Nullable String row() {
    return row;
  }

  public @Nullable String tenant() {
    return tenant;
  }

  public boolean isPerTenant() {
    return job.place() == Job.Place.EACH_TENANT;
  }

  public boolean isAtStatement() {
    return position >= 0;
  }

  public int position() {
    return position;
  }

  public Statement statement() {
    return statements().get(position);
  }

  public Target target() {
    return requireNonNull(statement().getTarget());
  }

  public String text() {
    return job.work().getSql().substring(statement().getStart(), statement().getEnd());
  }

  /** The current statement, as read. */
  public Sql sql() {
    return sql(position);
  }

  public Sql sql(int at) {
    return at < KEPT_READINGS && isPerTenant()
        ? readings.computeIfAbsent(at, this::read)
        : read(at);
  }

  /** Many rules ask about the current statement, one after the other. */
  private Sql read(int at) {
    if (lastReading == null || lastReading.position() != at) {
      lastReading = new Reading(at, Sql.of(job.work().getSql(), statements().get(at)));
    }
    return lastReading.sql();
  }

  /** The current statement as PostgreSQL gets it. */
  public String textWithSecrets() throws SQLException {
    if (statement().getSecrets().isEmpty()) {
      return text();
    }
    if (statement().getTarget() != null) {
      throw new RaisedError(
          Cause.SCRIPT,
          "0A000",
          "a statement with a secret cannot name a tablespace that its script creates",
          null);
    }
    StringBuilder text = new StringBuilder(text());
    List<SecretUse> uses = statement().getSecrets();
    for (int i = uses.size() - 1; i >= 0; i--) {
      SecretUse use = uses.get(i);
      String literal =
          fence
              .db
              .secrets
              .literal(use.getName())
              .orElseThrow(
                  () ->
                      new RaisedError(
                          Cause.SCRIPT,
                          null,
                          "this node's worker has no variable "
                              + SecretValues.PREFIX
                              + use.getName()
                              + ", or it is empty",
                          "Set it for every process that runs a worker, and start that again."));
      text.replace(use.getStart(), use.getEnd(), " " + literal + " ");
    }
    return text.toString();
  }

  /** Whether any statement of its script has a secret. */
  public boolean usesSecrets() {
    return statements().stream().anyMatch(statement -> !statement.getSecrets().isEmpty());
  }

  /** The text that an error's position refers to; empty if Lockstep's own SQL failed. */
  public String sent() {
    return sent;
  }

  String temporary() {
    return names.temporary(job, position);
  }

  /** For one of several objects of a statement. */
  public String temporary(String key) {
    return names.keyed(NodeNames.TEMPORARY, job, key);
  }

  /** Gives a generated name another in errors. */
  public void alias(String generated, String usersName) {
    aliases.put(generated, usersName.isEmpty() ? "(unnamed)" : usersName);
  }

  public String withAliases(String text) {
    String replaced = text;
    for (Map.Entry<String, String> alias : aliases.entrySet()) {
      replaced = replaced.replace(alias.getKey(), alias.getValue());
    }
    return replaced;
  }

  String tombstone() {
    return names.tombstone(job, position);
  }

  /** Runs the current statement: as written, or if it is staged, with temporary names in it. */
  public void execute(Db db) throws SQLException {
    Statement statement = statement();
    sent =
        statement.getTreatment() == Treatment.STAGED && statement.getTarget() != null
            ? spliced(null)
            : textWithSecrets();
    CopyData data = statement.getData();
    if (data == null) {
      db.sendPaged(sent);
    } else {
      db.copyIn(sent, job.work().getSql().substring(data.getStart(), data.getEnd()));
    }
    sent = "";
  }

  /** Runs another form of the current statement, whose words have kept their lines. */
  public Replies executeAs(Db db, String text) throws SQLException {
    Replies replies = new Replies();
    sent = text;
    db.send(List.of(text), replies);
    sent = "";
    return replies;
  }

  /** Runs the current, staged statement with other words in place of its object's name. */
  void executeNamed(Db db, String name) throws SQLException {
    sent = spliced(name);
    db.send(sent);
    sent = "";
  }

  /**
   * What Lockstep sets, and sets again after each setting of the script. The flag for statements,
   * where it is given, outranks the script's own timeout. Zero is no lock timeout. At the end of a
   * group's file, they begin by making the session as new.
   */
  public List<String> settings(long lockTimeout) {
    boolean endsFile =
        isAtStatement()
            && statement().getKind() == Kind.SETTING
            && Groups.endsFile(sql().command());
    List<String> settings = new ArrayList<>(endsFile ? fence.sessionReset() : List.of());
    settings.add("SET lock_timeout = " + lockTimeout);
    if (options().getStatementTimeout() > 0) {
      settings.add("SET statement_timeout = " + options().getStatementTimeout());
    }
    if (tenantPath != null) {
      settings.add(tenantPath);
    }
    if (fence.facts.hasLockstepRole()) {
      settings.add("SELECT " + LockstepRole.SEARCH_PATH);
    }
    return settings;
  }

  /**
   * The limit is kept by the watch, which can tell autovacuum from a client. This one is for a
   * frozen worker.
   */
  public long lockTimeout() {
    return Math.max(options().getLockTimeout(), fence.facts.deadlockTimeout()) + 2 * Watch.EVICTION;
  }

  /** Whether an earlier statement could free the name that the current one wants. */
  public boolean followsChanges() {
    return statements().subList(0, position).stream()
        .anyMatch(s -> s.getTreatment() != Treatment.STAGED && s.getKind() != Kind.SETTING);
  }

  public int lastPosition(Predicate<Statement> which) {
    int last = statements().size() - 1;
    while (last >= 0 && !which.test(statements().get(last))) {
      last--;
    }
    return last;
  }

  private String spliced(@Nullable String ownName) {
    StringBuilder text = new StringBuilder(text());
    List<Splice> splices = target().getSplices();
    for (int i = splices.size() - 1; i >= 0; i--) {
      Splice splice = splices.get(i);
      int creator = splice.getCreator();
      String name =
          creator < 0
              ? ""
              : creator == position && ownName != null
                  ? ownName
                  : statements().get(creator).getKind() == Kind.CREATE_DATABASE
                      ? names.unfinished(job, creator)
                      : names.temporary(job, creator);
      text.replace(
          splice.getStart(),
          splice.getEnd(),
          " "
              + name
              + " "
              + "\n".repeat(Texts.lineBreaks(text.substring(splice.getStart(), splice.getEnd()))));
    }
    return text.toString();
  }
}
