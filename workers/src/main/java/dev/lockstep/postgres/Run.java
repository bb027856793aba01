package dev.lockstep.postgres;

import static java.util.Objects.requireNonNull;

import dev.lockstep.node.Effect.Job;
import dev.lockstep.schemas.CopyData;
import dev.lockstep.schemas.Kind;
import dev.lockstep.schemas.Options;
import dev.lockstep.schemas.Splice;
import dev.lockstep.schemas.Statement;
import dev.lockstep.schemas.Target;
import dev.lockstep.schemas.Treatment;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** One pass over a job's plan. It remembers where it is, so that an error can name its line. */
final class Run {
  /** The position of what belongs to no statement of the script. */
  static final int NOWHERE = -1;

  final Job job;
  final Identity identity;
  final Fence fence;
  final Watch watch;
  final Ledger ledger;
  private int position = NOWHERE;
  private String sent = "";

  Run(Job job, Identity identity, Fence fence, Watch watch, Ledger ledger) {
    this.ledger = ledger;
    this.job = job;
    this.identity = identity;
    this.fence = fence;
    this.watch = watch;
  }

  List<Statement> statements() {
    return job.bystander() ? List.of() : job.work().getPlan().getStatements();
  }

  Options options() {
    return job.work().getOptions();
  }

  Statement moveTo(int next) throws SQLException {
    position = next;
    sent = "";
    watch.check();
    return statement();
  }

  /** What follows belongs to no statement of the script. */
  void leave() {
    position = NOWHERE;
  }

  /** Goes back to a statement whose error has only now come. */
  void failAt(int failed, String text) {
    position = failed;
    sent = failed == NOWHERE ? "" : text;
  }

  boolean isAtStatement() {
    return position >= 0;
  }

  int position() {
    return position;
  }

  Statement statement() {
    return statements().get(position);
  }

  Target target() {
    return requireNonNull(statement().getTarget());
  }

  String text() {
    return job.work().getSql().substring(statement().getStart(), statement().getEnd());
  }

  /** The text that an error's position refers to; empty if Lockstep's own SQL failed. */
  String sent() {
    return sent;
  }

  String temporary() {
    return identity.temporary(job, position);
  }

  String tombstone() {
    return identity.tombstone(job, position);
  }

  /** Runs the current statement: as written, or if it is staged, with temporary names in it. */
  void execute(Db db) throws SQLException {
    Statement statement = statement();
    sent =
        statement.getTreatment() == Treatment.STAGED && statement.getTarget() != null
            ? spliced(null)
            : text();
    CopyData data = statement.getData();
    if (data == null) {
      db.send(sent);
    } else {
      db.copyIn(sent, job.work().getSql().substring(data.getStart(), data.getEnd()));
    }
    sent = "";
  }

  /** Runs the current, staged statement with other words in place of its object's name. */
  void executeNamed(Db db, String name) throws SQLException {
    sent = spliced(name);
    db.send(sent);
    sent = "";
  }

  /**
   * What Lockstep sets, and sets again after each setting of the script. The flag for statements,
   * where it is given, outranks the script's own timeout. Zero is no lock timeout.
   */
  List<String> settings(long lockTimeout) {
    List<String> settings = new ArrayList<>(List.of("SET lock_timeout = " + lockTimeout));
    if (options().getStatementTimeout() > 0) {
      settings.add("SET statement_timeout = " + options().getStatementTimeout());
    }
    if (fence.facts.hasNamesake()) {
      settings.add("SELECT " + Namesake.SEARCH_PATH);
    }
    return settings;
  }

  /**
   * The limit is kept by the watch, which can tell autovacuum from a client. This one is for a
   * frozen worker.
   */
  long lockTimeout() {
    return Math.max(options().getLockTimeout(), fence.facts.deadlockTimeout()) + 2 * Watch.EVICTION;
  }

  /** Whether an earlier statement could free the name that the current one wants. */
  boolean followsChanges() {
    return statements().subList(0, position).stream()
        .anyMatch(s -> s.getTreatment() != Treatment.STAGED && s.getKind() != Kind.SETTING);
  }

  int lastPosition(Predicate<Statement> which) {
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
                      ? identity.unfinished(job, creator)
                      : identity.temporary(job, creator);
      text.replace(
          splice.getStart(),
          splice.getEnd(),
          " "
              + name
              + " "
              + "\n"
                  .repeat(
                      Diagnosis.lineBreaks(text.substring(splice.getStart(), splice.getEnd()))));
    }
    return text.toString();
  }
}
