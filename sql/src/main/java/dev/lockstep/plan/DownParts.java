package dev.lockstep.plan;

import dev.lockstep.input.Refused;
import dev.lockstep.sql.Clause;
import dev.lockstep.sql.Command;
import dev.lockstep.sql.Definition;
import dev.lockstep.sql.Lexer;
import dev.lockstep.sql.Name;
import dev.lockstep.sql.Query;
import dev.lockstep.sql.RowCommand;
import dev.lockstep.sql.SessionCommand;
import dev.lockstep.sql.Sql;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;

/** Finds the down part of a file that holds both a change and its undoing. */
public final class DownParts {
  private DownParts() {}

  /**
   * Refuses a script that holds both parts. One that is only a down part may be submitted by hand.
   */
  public static void refuse(String script) {
    List<Marker> markers = Marker.in(script);
    if (markers.stream().noneMatch(Marker::down)) {
      return;
    }
    NavigableMap<Integer, Sql> work = new TreeMap<>();
    boolean readable = read(script, work);
    boolean saysUp = markers.stream().anyMatch(up -> !up.down() && up.form() != Marker.Form.PHRASE);
    int firstUp =
        markers.stream()
            .filter(up -> !up.down())
            .mapToInt(Marker::start)
            .min()
            .orElse(script.length());
    Set<Integer> undoing = undoing(work);
    for (Marker marker : markers.stream().filter(Marker::down).toList()) {
      Map.Entry<Integer, Sql> before = work.lowerEntry(marker.start());
      boolean inside = before != null && before.getValue().end() > marker.start();
      boolean divides =
          (before != null || saysUp) && (!readable || work.higherKey(marker.start()) != null);
      boolean undoes = undoing.contains(work.higherKey(marker.start()));
      boolean marks =
          switch (marker.form()) {
            case OF_A_TOOL -> inside || divides;
            case BARE -> !inside && divides;
            case HEADING -> !inside && undoes;
            case PHRASE -> !inside && undoes && firstUp < marker.start();
          };
      if (marks) {
        throw new Refused(
            marker.line(),
            "this comment looks like a migration tool's marker, and the down part after it would run; remove that part, or reword the comment if it marks none");
      }
    }
  }

  /** Collects the statements that do anything. Returns false if some text cannot be read. */
  private static boolean read(String script, Map<Integer, Sql> work) {
    try {
      Lexer.statements(script)
          .filter(sql -> !(sql.command() instanceof SessionCommand))
          .forEachOrdered(sql -> work.put(sql.start(), sql));
      return true;
    } catch (Refused unreadable) {
      return false;
    }
  }

  /** Where the statements begin that look as if they took back an earlier one. */
  private static Set<Integer> undoing(Map<Integer, Sql> work) {
    Set<String> touched = new HashSet<>();
    Set<Integer> undoing = new HashSet<>();
    for (Sql sql : work.values()) {
      List<String> names = sql.effects().names().map(Name::last).toList();
      if (takesAway(sql.command()) && !Collections.disjoint(touched, names)) {
        undoing.add(sql.start());
      }
      touched.addAll(names);
      if (sql.command() instanceof Definition.Rename rename) {
        touched.add(rename.renamed());
      }
    }
    return undoing;
  }

  private static boolean takesAway(Command command) {
    if (command instanceof Definition.AlterTable alter) {
      return alter.clauses().stream()
          .anyMatch(
              clause ->
                  clause instanceof Clause.DropColumn
                      || clause instanceof Clause.DropConstraint
                      || clause instanceof Clause.DropNotNull
                      || clause instanceof Clause.ChangeType);
    }
    if (command instanceof Query query) {
      return query.writes().stream().anyMatch(write -> write.verb() == Query.Verb.DELETE);
    }
    return command instanceof Definition.Drop
        || command instanceof Definition.Rename
        || command instanceof Definition.RenamePart
        || command instanceof RowCommand.Truncate;
  }
}
