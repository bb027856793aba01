package dev.lockstep.report;

import dev.lockstep.document.FailureReport;
import dev.lockstep.document.SagaReport;
import dev.lockstep.schemas.GroupedFile;
import dev.lockstep.schemas.Migrating;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Gives the lines of a group's script the files and the lines that their authors know. Any other
 * script's stay as they are.
 */
public final class GroupLines {
  private static final Pattern LINE = Pattern.compile("\\bline (\\d{1,9})\\b");

  /** A line of one file. */
  public record Place(String file, int line) {}

  private final List<GroupedFile> files;

  public GroupLines(@Nullable Migrating migrating) {
    files = migrating == null ? List.of() : migrating.getGroup();
  }

  public Optional<Place> locate(@Nullable Integer line) {
    return line == null
        ? Optional.empty()
        : files.stream()
            .filter(file -> file.getLine() > 0 && file.getLine() <= line)
            .reduce((first, second) -> second)
            .map(file -> new Place(file.getMigration().getName(), line - file.getLine() + 1));
  }

  public String reword(String text) {
    return files.isEmpty()
        ? text
        : LINE.matcher(text)
            .replaceAll(
                found ->
                    Matcher.quoteReplacement(
                        locate(Integer.valueOf(found.group(1)))
                            .map(place -> "line " + place.line() + " of " + place.file())
                            .orElse(found.group())));
  }

  SagaReport relocate(SagaReport saga) {
    return files.isEmpty()
        ? saga
        : saga.relocated(this::relocate)
            .withWarnings(saga.warnings().stream().map(this::reword).toList())
            .withSummary(reword(saga.summary()));
  }

  FailureReport relocate(FailureReport error) {
    FailureReport worded =
        error
            .withMessage(reword(error.message()))
            .withHint(error.hint() == null ? null : reword(error.hint()));
    return locate(error.line())
        .map(place -> worded.withFile(place.file()).withLine(place.line()))
        .orElse(worded);
  }
}
