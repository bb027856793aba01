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
import dev.lockstep.sql.RowCommand;
import dev.lockstep.sql.Sql;
import java.sql.SQLException;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * Whether one statement of an online script would block a big table if it ran as written. A vote,
 * the look ahead before staging and a live plan all ask here.
 */
public final class Guard {
  /**
   * A statement that would block a big table.
   *
   * @param hazards those that hold for the table
   */
  public record Breach(Table table, List<Hazard> hazards, String why) {}

  /** When the question is asked. */
  public enum Moment {
    AT_ITS_PLACE,
    /** Before the statements that precede it, which may put right what could need a scan. */
    AHEAD,
    /** Before them too, but the review has read them. */
    IN_A_PLAN
  }

  private record Write(Sql sql, Query.Write write) {}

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
          && !impact.indirect()
          && sql.command() instanceof Definition) {
        continue;
      }
      Optional<Table> big = firstBig(impact, underLock);
      Optional<String> why = big.isEmpty() ? Optional.empty() : whyItBlocks(hazard, scansUnderLock);
      if (why.isPresent()) {
        return Optional.of(
            new Breach(
                big.get(),
                Stream.concat(Stream.of(hazard), slow.stream()).distinct().toList(),
                why.get()));
      }
    }
    return Optional.empty();
  }

  /**
   * A table that the script itself has made blocks nobody, unless its transaction locks another.
   */
  private Optional<Table> firstBig(Hazard.Impact impact, boolean underLock) throws SQLException {
    Stream<String> names =
        impact.sized().isEmpty()
            ? guard.getScanned().stream()
            : impact.sized().stream().map(Name::quoted);
    for (Table table : ReachedTables.big(run, db, sql, names.map(standing).toList())) {
      if (underLock || table.isVisibleTo(run.fence.acting)) {
        return Optional.of(table);
      }
    }
    return Optional.empty();
  }

  /** For a hazard on a big table. Empty if it is a write of few rows. */
  private Optional<String> whyItBlocks(Hazard hazard, boolean scansUnderLock) throws SQLException {
    Hazard.Impact impact = impact(hazard);
    Optional<String> why =
        Optional.of(
            impact.indirect() && !guard.getMessage().isEmpty()
                ? guard.getMessage()
                : hazard.message());
    List<Write> writes =
        hazard.type() == Hazard.Type.WHOLE_TABLE_UPDATE && !scansUnderLock
            ? conditionalWrites(impact.table())
            : List.of();
    if (writes.isEmpty()) {
      return why;
    }
    long reached = 0;
    for (Write write : writes) {
      Optional<Long> rows = ReachedRows.of(db, write.sql(), write.write());
      if (rows.isEmpty() && isRefusedUncounted(write.write())) {
        return why;
      }
      reached += rows.orElse(0L);
    }
    return reached < ReachedRows.many(db)
        ? Optional.empty()
        : Optional.of(
            String.format(
                Locale.ROOT, "it would lock about %,d rows of it until the commit", reached));
  }

  /**
   * At its place, a statement that PostgreSQL rejects is left to say so itself. Earlier, it may
   * only lack a column yet.
   */
  private boolean isRefusedUncounted(Query.Write write) throws SQLException {
    return switch (moment) {
      case AT_ITS_PLACE ->
          sql.command() instanceof RowCommand.Block
              || QueryPlan.ifValid(db, sql.text()).isPresent();
      case AHEAD -> write.mayReachAllRows();
      case IN_A_PLAN -> true;
    };
  }

  /** The writes of that table, if PostgreSQL can be asked about the rows of them all. */
  private List<Write> conditionalWrites(Name table) {
    List<Write> writes =
        sql.withBody()
            .flatMap(
                inner ->
                    inner.command() instanceof Query query
                        ? query.writes().stream()
                            .filter(
                                write -> write.changesRows() && write.table().name().equals(table))
                            .map(write -> new Write(inner, write))
                        : Stream.empty())
            .toList();
    return sql.loops()
            || sql.shiftsNames()
            || writes.stream().anyMatch(each -> each.write().terms().isEmpty())
        ? List.of()
        : writes;
  }

  private static Hazard.Impact impact(Hazard hazard) {
    return requireNonNull(hazard.impact());
  }
}
