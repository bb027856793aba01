package dev.lockstep.capture;

import dev.lockstep.input.Texts;
import dev.lockstep.output.Exit;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a capture has found.
 *
 * @param frameworks those whose history tables it has found
 * @param files those that it has written, or that a check would have written
 */
public record CaptureReport(
    State state,
    String folder,
    List<String> frameworks,
    List<String> files,
    List<Refusal> refused,
    List<String> warnings) {
  public enum State {
    NOTHING_NEW,
    CAPTURED,
    /** A check has found migrations that have no file. */
    PENDING,
    /** The files before the first refused migration have been written. */
    REFUSED
  }

  /**
   * A migration that cannot be captured.
   *
   * @param afterwards whether it is no migration, but what the framework does after them each time
   * @param statement the first that is at fault
   * @param tables those whose rows that statement has read
   * @param file the name under which it can be written by hand, if it is the next
   * @param draft its other statements with its history row, if it is the next
   */
  public record Refusal(
      String migration,
      boolean afterwards,
      String reason,
      String statement,
      List<String> tables,
      @Nullable String file,
      @Nullable String draft) {}

  public int exit() {
    return state == State.REFUSED ? Exit.REFUSED : state == State.PENDING ? Exit.FAILED : Exit.DONE;
  }

  /** For standard output. */
  public String summary() {
    String listed = files.stream().map(file -> "  " + file + "\n").collect(Collectors.joining());
    String count = Texts.count(files.size(), "migration");
    return switch (state) {
      case NOTHING_NEW -> "Nothing new to capture.";
      case PENDING ->
          count
              + (files.size() == 1 ? " has" : " have")
              + " not been captured in "
              + folder
              + ":\n"
              + listed;
      case CAPTURED, REFUSED ->
          files.isEmpty()
              ? "Nothing was captured."
              : "Captured " + count + " in " + folder + ":\n" + listed;
    };
  }

  /** The refusals, with the ways on for the first. */
  public String complaint() {
    Refusal first = refused.get(0);
    return Stream.of(
            Stream.of(
                "lockstep: " + first.migration + " cannot be captured: " + first.reason,
                "  " + first.statement),
            refused.stream()
                .skip(1)
                .map(later -> "Nor can " + later.migration + ": " + later.reason),
            Stream.of("Ways on:"),
            waysOn(first).stream().map(way -> "- " + way))
        .flatMap(lines -> lines)
        .collect(Collectors.joining("\n"));
  }

  private List<String> waysOn(Refusal first) {
    List<String> ways = new ArrayList<>();
    ways.add(
        first.afterwards
            ? "Skip that work while the variable LOCKSTEP_CAPTURE is set, and do it in a migration."
            : "Change the migration, and capture again. Work on rows can be a set-based statement, or a backfill.");
    if (!first.tables.isEmpty()) {
      String all =
          refused.stream()
              .flatMap(each -> each.tables.stream())
              .distinct()
              .collect(Collectors.joining(","));
      ways.add(
          "If every target has the rows that the scratch database has, as a new tenant does, give --with-rows "
              + all
              + ".");
      if (first.afterwards) {
        ways.add("If what it finds there makes no difference, give --ignore-reads " + all + ".");
      } else if (frameworks.isEmpty()) {
        ways.add(
            "If the command keeps its history there, give --history-table "
                + first.tables.get(0)
                + ".");
      }
    }
    if (first.file != null) {
      ways.add(
          "Write "
              + first.file
              + " by hand from the draft that follows, and keep its history row. Then capture again.");
    }
    return ways;
  }
}
