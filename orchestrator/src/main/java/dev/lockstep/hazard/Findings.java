package dev.lockstep.hazard;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * One script's hazards so far, and the locks that its transaction holds. What the script itself has
 * created has no clients yet, so nothing about it is a hazard.
 */
final class Findings {
  final KnownSchema schema;
  final List<Hazard> hazards = new ArrayList<>();

  /** Objects by their names, and columns as {@code table.column}. */
  final Set<String> created = new HashSet<>();

  /** New tables that a query has filled, and that may be as large as an old one. */
  final Set<String> filled = new HashSet<>();

  /** The number of arguments of each function that the script has dropped. */
  final Map<String, Integer> droppedFunctions = new HashMap<>();

  /** What the script creates only if it is not there. */
  private final Set<String> mayExist = new HashSet<>();

  private final boolean wary;

  private boolean inBlock;
  private final Map<String, Lock> held = new HashMap<>();
  private final Map<String, Lock> taken = new TreeMap<>();
  private Set<Hazard.Type> allowed = Set.of();
  private int line;
  private @Nullable String strongest;
  private int strongestAt;

  Findings(KnownSchema schema) {
    this(schema, false);
  }

  /** With {@code wary}, what the script creates only if it is not there counts as old. */
  Findings(KnownSchema schema, boolean wary) {
    this.wary = wary;
    this.schema = schema;
  }

  void beginStatement(int statementLine, Set<Hazard.Type> allowedHere) {
    taken.clear();
    inBlock = false;
    line = statementLine;
    allowed = allowedHere;
  }

  /** For a statement inside a block. */
  void moveTo(int innerLine) {
    line = innerLine;
    inBlock = true;
  }

  void endTransaction() {
    held.clear();
    strongest = null;
  }

  /** The locks of the current statement that block writes. */
  Map<String, Lock> taken() {
    return taken;
  }

  void create(String name, boolean ifNotExists) {
    if (wary && (ifNotExists || inBlock)) {
      return;
    }
    created.add(name);
    mayExist.addAll(ifNotExists || inBlock ? Set.of(name) : Set.of());
  }

  /**
   * Call it before asking about a loss. A script says IF NOT EXISTS mostly of what is new, but that
   * is too weak a reason to let data go.
   */
  void assumeOld(String name) {
    if (mayExist.contains(name)) {
      created.remove(name);
    }
  }

  boolean isOld(String name) {
    return !created.contains(name);
  }

  void lock(String table, Lock lock) {
    if (table.isEmpty() || !isOld(table)) {
      return;
    }
    if (lock.blocksWrites()) {
      taken.merge(table, lock, Lock::stronger);
      if (strongest == null || lock.compareTo(requireNonNull(held.get(strongest))) > 0) {
        strongest = table;
        strongestAt = line;
      }
    }
    held.merge(table, lock, Lock::stronger);
  }

  /** Ends a sentence with whom the lock on a table keeps out. */
  private String whileLocked(String table) {
    return ", and blocks " + requireNonNull(held.get(table)).blocked() + " to it meanwhile";
  }

  void add(Hazard.Type type, String message, Advice advice) {
    hazards.add(new Hazard(type, line, message, advice, null, allowed.contains(type)));
  }

  /** A hazard of a table that is locked; none if the table is new. */
  void add(Hazard.Type type, String message, Advice advice, String table, Hazard.Work work) {
    Lock lock = held.get(table);
    if (lock != null) {
      hazards.add(
          new Hazard(
              type,
              line,
              message
                  + (lock.blocksWrites()
                          && work != Hazard.Work.NONE
                          && type != Hazard.Type.WHOLE_TABLE_UPDATE
                      ? whileLocked(table)
                      : ""),
              advice,
              new Hazard.Impact(table, lock, work),
              allowed.contains(type)));
    }
  }

  /** For work that blocks nobody by itself, but keeps the transaction's earlier locks held. */
  void addIfLocked(String work, String table, Hazard.Work effect) {
    Lock own = held.get(table);
    if (own != null && own.blocksWrites()) {
      hazards.add(
          underLock(
              work
                  + " while this transaction blocks "
                  + own.blocked()
                  + " to it"
                  + (table.equals(strongest) ? ", since line " + strongestAt : ""),
              new Hazard.Impact(table, own, effect)));
    } else if (strongest != null) {
      Lock lock = requireNonNull(held.get(strongest));
      hazards.add(
          underLock(
              work
                  + " while this transaction blocks "
                  + lock.blocked()
                  + " to "
                  + strongest
                  + ", since line "
                  + strongestAt,
              new Hazard.Impact(strongest, lock, Hazard.Work.MAY_SCAN)));
    }
  }

  private Hazard underLock(String message, Hazard.Impact impact) {
    return new Hazard(
        Hazard.Type.SCAN_UNDER_LOCK,
        line,
        message,
        Advice.LATER_SAGA,
        impact,
        allowed.contains(Hazard.Type.SCAN_UNDER_LOCK));
  }
}
