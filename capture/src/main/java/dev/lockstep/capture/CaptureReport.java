package dev.lockstep.capture;

import dev.lockstep.input.Texts;
import dev.lockstep.output.Exit;
import java.util.List;
import java.util.stream.Collectors;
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
   * @param statement the first that is at fault
   * @param tables those whose rows that statement has read
   * @param file the name under which it can be written by hand, if it is the next
   * @param draft its other statements with its history row, if it is the next
   */
  public record Refusal(
      String migration,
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
    StringBuilder text =
        new StringBuilder(
            "lockstep: %s cannot be captured: %s\n  %s\n"
                .formatted(first.migration, first.reason, first.statement));
    refused.stream()
        .skip(1)
        .forEach(later -> text.append("Nor can %s: %s\n".formatted(later.migration, later.reason)));
    text.append(
        "Ways on:\n- Change the migration, and capture again. Work on rows can be a set-based statement, or a backfill.\n");
    if (!first.tables.isEmpty()) {
      text.append(
          "- If every target has the rows that the scratch database has, as a new tenant does, give --with-rows %s.\n"
              .formatted(
                  refused.stream()
                      .flatMap(each -> each.tables.stream())
                      .distinct()
                      .collect(Collectors.joining(","))));
      text.append(
          frameworks.isEmpty()
              ? "- If the command keeps its history there, give --history-table %s.\n"
                  .formatted(first.tables.get(0))
              : "");
    }
    text.append(
        first.file == null && !first.tables.isEmpty()
            ? "- If what it finds there makes no difference, give --ignore-reads %s.\n"
                .formatted(String.join(",", first.tables))
            : "");
    text.append(
        first.file == null
            ? "- Have it do nothing while the variable LOCKSTEP_CAPTURE is set, and do that work in a migration.\n"
            : "");
    text.append(
        first.file == null
            ? ""
            : "- Write %s by hand from the draft that follows, and keep its history row. Then capture again.\n"
                .formatted(first.file));
    return text.toString();
  }
}
