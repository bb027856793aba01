package dev.lockstep.document;

import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_NULL;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.lockstep.schemas.Level;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Something that a person should know, with the next step. The console and the commands show it as
 * it is.
 *
 * @param nodes those that it is about
 * @param saga the id of the one that tells more
 */
public record FindingReport(
    Level level,
    @Prose String message,
    @Prose @Nullable String next,
    List<String> nodes,
    @JsonInclude(NON_NULL) @Nullable String saga) {
  public FindingReport(Level level, String message, @Nullable String next, List<String> nodes) {
    this(level, message, next, nodes, null);
  }

  public FindingReport(Level level, String message, @Nullable String next) {
    this(level, message, next, List.of());
  }

  /** A line for each, and one more for its next step. */
  public static String describe(List<FindingReport> findings) {
    return findings.stream()
        .map(each -> each.message + "\n" + (each.next == null ? "" : "  " + each.next + "\n"))
        .collect(Collectors.joining());
  }
}
