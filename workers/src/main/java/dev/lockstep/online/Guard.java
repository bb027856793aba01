package dev.lockstep.online;

import static java.util.Objects.requireNonNull;

import dev.lockstep.catalog.QueryPlan;
import dev.lockstep.connection.Db;
import dev.lockstep.hazard.Hazard;
import dev.lockstep.hazard.Review;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.operation.Table;
import dev.lockstep.schemas.SizeGuard;
import dev.lockstep.sql.Definition;
import dev.lockstep.sql.Name;
import dev.lockstep.sql.Query;
import dev.lockstep.sql.Sql;
import java.sql.SQLException;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Whether one statement of an online script would block a big table if it ran as written. A vote,
 * the look ahead before staging and a live plan all ask here.
 */
public final class Guard {
  /**
   * A statement that would block a big table.
   *
   * @param hazards those that hold for the table
   * @param rows how many it is expected to change, where that decides
   */
  public record Breach(Table table, List<Hazard> hazards, @Nullable Long rows) {
    public String why() {
      Hazard first = hazards.get(0);
      return rows == null
          ? first.message()
          : String.format(Locale.ROOT, "it would lock about %,d rows of it until the commit", rows);
    }
  }

  /** When the question is asked. */
  public enum Moment {
    AT_ITS_PLACE,
    /** Before the statements that precede it, which may put right what could need a scan. */
    AHEAD,
    /** Before them too, but the review has read them. */
    IN_A_PLAN
  }

  private final ScriptRun run;
  private final Db db;
  private final Sql sql;
  private final SizeGuard guard;

  private final Moment moment;
  private UnaryOperator<String> standing = name -> name;

  public Guard(ScriptRun run, Db db, Sql sql, SizeGuard guard, Moment moment) {
    this.run = run;
    this.db = db;
    this.sql = sql;
    this.guard = guard;
    this.moment = moment;
  }

  /** For a plan, in which a table has yet to get the name that the statement uses. */
  Guard renaming(UnaryOperator<String> toPresentName) {
    standing = toPresentName;
    return this;
  }

  /** Most tables are small, and then nothing more need be asked. */
  public boolean mayMatter() throws SQLException {
    return !ReachedTables.big(run, db, sql, Guards.sized(guard)).isEmpty();
  }

  /**
   * {@code entry} is the statement's review by the catalogs, and {@code underLock} whether its
   * transaction blocks any table.
   */
  public Optional<Breach> breach(Review.Entry entry, boolean underLock) throws SQLException {
    List<Hazard> slow =
        entry.slow().stream()
            .filter(
                hazard ->
                    !impact(hazard).indirect() || (underLock && !guard.getScanned().isEmpty()))
            .toList();
    List<Hazard> open =
        slow.stream()
            .filter(hazard -> !guard.getAllowed().contains(hazard.type().word()))
            .sorted(Comparator.comparing(hazard -> impact(hazard).indirect()))
            .toList();
    boolean scansUnderLock = open.stream().anyMatch(hazard -> impact(hazard).indirect());
    for (Hazard hazard : open) {
      Hazard.Impact impact = impact(hazard);
      if (moment == Moment.AHEAD
          && impact.work() == Hazard.Work.MAY_SCAN
          && sql.command() instanceof Definition) {
        continue;
      }
      Table big = null;
      for (Table table :
          ReachedTables.big(
              run,
              db,
              sql,
              (impact.sized().isEmpty()
                      ? guard.getScanned().stream()
                      : impact.sized().stream().map(Name::quoted))
                  .map(standing)
                  .toList())) {
        big = big == null && (underLock || table.isVisibleTo(run.fence.acting)) ? table : big;
      }
      List<Hazard> hazards = Stream.concat(Stream.of(hazard), slow.stream()).distinct().toList();
      Query.Write write =
          hazard.type() == Hazard.Type.WHOLE_TABLE_UPDATE && !scansUnderLock
              ? conditionalWrite(impact.table())
              : null;
      if (big != null && write == null) {
        return Optional.of(new Breach(big, hazards, null));
      }
      if (big != null && write != null) {
        Optional<Long> rows = ReachedRows.of(db, sql, write);
        if (rows.isPresent() ? rows.get() >= ReachedRows.many(db) : isRefusedUncounted(write)) {
          return Optional.of(new Breach(big, hazards, rows.orElse(null)));
        }
      }
    }
    return Optional.empty();
  }

  /**
   * At its place, a statement that PostgreSQL rejects is left to say so itself. Earlier, it may
   * only lack a column yet.
   */
  private boolean isRefusedUncounted(Query.Write write) throws SQLException {
    return switch (moment) {
      case AT_ITS_PLACE -> QueryPlan.ifValid(db, sql.text()).isPresent();
      case AHEAD -> write.mayReachAllRows();
      case IN_A_PLAN -> true;
    };
  }

  /**
   * The write of that table whose rows PostgreSQL can be asked about. One in a block has variables.
   */
  private Query.@Nullable Write conditionalWrite(Name table) {
    List<Query.Write> writes =
        sql.command() instanceof Query query
            ? query.writes().stream()
                .filter(write -> write.changesRows() && write.table().name().equals(table))
                .toList()
            : List.of();
    return writes.size() == 1 && !writes.get(0).terms().isEmpty() ? writes.get(0) : null;
  }

  private static Hazard.Impact impact(Hazard hazard) {
    return requireNonNull(hazard.impact());
  }
}
