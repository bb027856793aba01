package dev.lockstep.hazard;

import static java.util.Objects.requireNonNull;

import dev.lockstep.sql.Lock;
import dev.lockstep.sql.Name;
import dev.lockstep.sql.Query;
import dev.lockstep.sql.RangedWrite;
import dev.lockstep.sql.Sql;
import dev.lockstep.sql.Thing;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The hazards of the statement at hand, and what its script has created and locked before it. What
 * the script itself has created has no clients yet, so nothing about it is a hazard.
 */
final class Findings {
  /** An object, or with {@code column} a part of it. */
  private record Subject(Name name, String column) {}

  /** The hazard of a drop, and the statement that has it. */
  private record Dropped(Thing thing, Hazard hazard, Review.Entry entry) {}

  final KnownSchema schema;

  /** For a node, which asks PostgreSQL what each name means and whether it is new. */
  private final boolean allOld;

  private final Set<Subject> created = new HashSet<>();

  /** With a schema before it, such a name means another table. */
  private final Set<String> temporary = new HashSet<>();

  /** What the script creates only if it is not there. */
  private final Set<Subject> mayExist = new HashSet<>();

  /** New tables that a query has filled, and that may be as large as an old one. */
  private final Set<Name> filled = new HashSet<>();

  private final Set<Name> views = new HashSet<>();
  private final Map<Name, List<Dropped>> dropped = new HashMap<>();
  private final Map<Name, Lock> held = new HashMap<>();
  private Review.Entry entry = Review.Entry.of(0, Set.of());
  private @Nullable Sql statement;
  private boolean backfill;
  private boolean inBlock;
  private boolean loops;
  private int line;
  private @Nullable Name strongest;
  private int strongestAt;

  Findings(KnownSchema schema, boolean allOld) {
    this.schema = schema;
    this.allOld = allOld;
    schema.setSearchPath(List.of());
  }

  Review.Entry beginStatement(Sql sql, Set<Hazard.Type> allowed, boolean isBackfill) {
    inBlock = false;
    loops = sql.loops();
    statement = sql;
    backfill = isBackfill;
    line = sql.line();
    entry = Review.Entry.of(line, allowed);
    return entry;
  }

  /** Whether a name in the statement at hand may be a variable, with one value. */
  boolean hasSingleValues() {
    return inBlock && !loops;
  }

  boolean isBackfill() {
    return backfill;
  }

  /** Those of the statement at hand. */
  List<String> words() {
    return requireNonNull(statement).names();
  }

  /** How the statement at hand becomes a backfill. */
  Advice wayToBatches(Query.Write write) {
    if (inBlock || RangedWrite.objection(requireNonNull(statement)).isPresent()) {
      return Advice.PLAIN_WRITE;
    }
    return write.verb() == Query.Verb.UPDATE
            && schema.table(write.table().name()).triggers.containsValue(true)
        ? Advice.FIRE_IN_BATCHES
        : Advice.BATCHES;
  }

  /** For a statement inside a block. */
  void moveTo(Sql inner) {
    statement = inner;
    line = inner.line();
    inBlock = true;
  }

  void endTransaction() {
    held.clear();
    strongest = null;
  }

  /** After a rollback to a savepoint, a name may mean an old object again. */
  void forgetCreations() {
    created.clear();
  }

  void create(Name name, boolean ifNotExists) {
    create(name, "", ifNotExists);
  }

  /** No older table can be meant by its name, even after IF NOT EXISTS. */
  void createTemporary(Name table) {
    create(table, false);
    mayExist.remove(new Subject(schema.resolve(table), ""));
    temporary.add(table.last());
  }

  /** An old table has come to depend on it, so old rows may go with it. */
  void entrust(Name table) {
    mayExist.add(new Subject(schema.resolve(table), ""));
  }

  /** The rows that are written through it are not new. */
  void createView(Name view) {
    create(view, false);
    views.add(schema.resolve(view));
  }

  /** Call it before asking about a table's rows. */
  void lookThrough(Name relation) {
    if (views.contains(schema.resolve(relation))) {
      forget(relation, "");
    }
  }

  void create(Name name, String column, boolean ifNotExists) {
    Subject subject = new Subject(schema.resolve(name), column);
    if (!allOld) {
      created.add(subject);
      mayExist.addAll(ifNotExists || inBlock ? Set.of(subject) : Set.of());
    }
  }

  /**
   * Call it before asking about a loss. A script says IF NOT EXISTS mostly of what is new, but that
   * is too weak a reason to let data go.
   */
  void assumeOld(Name name, String column) {
    Subject subject = new Subject(schema.resolve(name), column);
    if (mayExist.contains(subject)) {
      created.remove(subject);
    }
  }

  /** Its name is free, for an old object to take or to show through. */
  void forget(Name name, String column) {
    created.remove(new Subject(schema.resolve(name), column));
  }

  boolean isOld(Name name) {
    return !created.contains(new Subject(schema.resolve(name), ""))
        || (temporary.contains(name.last())
            && name.schema().filter(own -> !own.equals("pg_temp")).isPresent());
  }

  boolean isOld(Name table, String column) {
    return isOld(table) && !created.contains(new Subject(schema.resolve(table), column));
  }

  void rename(Name name, Name renamed) {
    if (!isOld(name)) {
      create(renamed, mayExist.contains(new Subject(schema.resolve(name), "")));
      forget(name, "");
    }
    if (isFilled(name)) {
      fill(renamed);
    }
  }

  void fill(Name table) {
    filled.add(schema.resolve(table));
  }

  boolean isFilled(Name table) {
    return filled.contains(schema.resolve(table));
  }

  void lock(Name name, Lock lock) {
    Name table = schema.resolve(name);
    if (!isOld(table)) {
      return;
    }
    if (lock.blocksWrites()) {
      entry.locks().merge(name.toString(), lock, Lock::stronger);
      if (strongest == null || lock.compareTo(requireNonNull(held.get(strongest))) > 0) {
        strongest = table;
        strongestAt = line;
      }
    }
    held.merge(table, lock, Lock::stronger);
  }

  void add(Hazard.Type type, String message, Advice advice) {
    entry.hazards().add(hazard(type, message, advice, null));
  }

  /** A rewrite that takes its own locks. Without tables, it is one of all. */
  void addAfterCommit(String message, Advice advice, List<Name> tables) {
    entry
        .hazards()
        .add(
            hazard(
                Hazard.Type.TABLE_REWRITE,
                message,
                advice,
                tables.isEmpty()
                    ? null
                    : new Hazard.Impact(
                        tables.get(0), Lock.ACCESS_EXCLUSIVE, Hazard.Work.REWRITE, tables, false)));
  }

  /** The domain stands for the tables that have a column of it. */
  void addOfDomain(Name domain) {
    entry
        .hazards()
        .add(
            hazard(
                Hazard.Type.SCAN_UNDER_LOCK,
                "it scans every table with a column of domain "
                    + domain
                    + ", and blocks writes to them meanwhile",
                Advice.CHECK_THE_COLUMNS,
                new Hazard.Impact(domain, Lock.SHARE, Hazard.Work.SCAN, List.of(domain), false)));
  }

  /** A hazard of a table that is locked; none if the table is new. */
  void add(Hazard.Type type, String message, Advice advice, Name table, Hazard.Work work) {
    add(type, message, advice, table, work, table);
  }

  void add(
      Hazard.Type type, String message, Advice advice, Name table, Hazard.Work work, Name sized) {
    Lock lock = held.get(schema.resolve(table));
    if (lock != null && isOld(table)) {
      boolean lasts =
          lock.blocksWrites() && work != Hazard.Work.NONE && type != Hazard.Type.WHOLE_TABLE_UPDATE;
      entry
          .hazards()
          .add(
              hazard(
                  type,
                  message + (lasts ? ", and blocks " + lock.blocked() + " to it meanwhile" : ""),
                  advice,
                  new Hazard.Impact(table, lock, work, List.of(sized), false)));
    }
  }

  /**
   * For work that blocks nobody by itself, but keeps the transaction's earlier locks held. There
   * are no {@code tables} if only a function knows them.
   */
  void addIfLocked(String work, List<Name> tables, Hazard.Work effect) {
    Name first = tables.isEmpty() ? null : schema.resolve(tables.get(0));
    Lock own = held.get(first);
    if (own != null && own.blocksWrites()) {
      underLock(
          work,
          "it" + (Objects.equals(first, strongest) ? ", since line " + strongestAt : ""),
          new Hazard.Impact(tables.get(0), own, effect, tables, true));
    } else if (strongest != null) {
      underLock(
          work,
          strongest + ", since line " + strongestAt,
          new Hazard.Impact(
              strongest, requireNonNull(held.get(strongest)), Hazard.Work.MAY_SCAN, tables, true));
    }
  }

  private void underLock(String work, String blocked, Hazard.Impact impact) {
    entry
        .hazards()
        .add(
            hazard(
                Hazard.Type.SCAN_UNDER_LOCK,
                work
                    + " while this transaction blocks "
                    + impact.lock().blocked()
                    + " to "
                    + blocked,
                Advice.LATER_SAGA,
                impact));
  }

  /** The clients will miss it, unless the script makes it again. */
  void addDropOf(Thing thing) {
    Hazard hazard =
        hazard(
            Hazard.Type.BREAKS_CLIENTS,
            "dropping "
                + thing.kind().words()
                + " "
                + thing.name()
                + " breaks the clients that use it",
            Advice.CLIENTS_FIRST,
            null);
    entry.hazards().add(hazard);
    dropped
        .computeIfAbsent(schema.resolve(thing.name()), name -> new ArrayList<>())
        .add(new Dropped(thing, hazard, entry));
  }

  /** Clients never see a view or a function gone that the same transaction makes again. */
  void restore(Name name, Predicate<Thing> replaced) {
    for (Dropped drop : dropped.getOrDefault(schema.resolve(name), List.of())) {
      if (replaced.test(drop.thing())) {
        drop.entry().hazards().remove(drop.hazard());
      }
    }
  }

  private Hazard hazard(
      Hazard.Type type, String message, Advice advice, Hazard.@Nullable Impact impact) {
    return new Hazard(type, line, message, advice, impact, entry.allowed().contains(type));
  }
}
