package dev.lockstep.migrate;

import static java.util.Objects.requireNonNull;

import dev.lockstep.document.FailureReport;
import dev.lockstep.document.SagaReport;
import dev.lockstep.plan.Groups;
import dev.lockstep.tools.Body;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** SQL that is put together from several files, and knows where each of its lines comes from. */
public final class Source {
  /** A line of a file. */
  public record Place(Path path, int line) {}

  private final StringBuilder sql = new StringBuilder();

  /** By the line of the SQL at which each part begins. */
  private final TreeMap<Integer, Place> parts = new TreeMap<>();

  private int line = 1;

  /** {@code prefix} is Lockstep's own, and has no line break. */
  Source add(String prefix, Body body) {
    endStatement();
    parts.put(line, new Place(body.path(), body.firstLine()));
    return append(prefix + body.sql());
  }

  /** With all that ends a file of a group. */
  Source addFile(String prefix, Source other) {
    other.parts.forEach((first, place) -> parts.put(line + first - 1, place));
    return append(prefix + other.sql + Groups.ending(other.sql()) + "\n");
  }

  /** The part before may end in a comment, or lack its semicolon. */
  private void endStatement() {
    append(parts.isEmpty() ? "" : "\n;\n");
  }

  private Source append(String text) {
    sql.append(text);
    line += (int) (text + " ").lines().count() - 1;
    return this;
  }

  public String sql() {
    return sql.toString();
  }

  public Place locate(int lineOfSql) {
    Map.Entry<Integer, Place> part = requireNonNull(parts.floorEntry(Math.max(1, lineOfSql)));
    return new Place(part.getValue().path(), part.getValue().line() + lineOfSql - part.getKey());
  }

  /** Gives a saga's errors the file and the line that their author knows. */
  public SagaReport relocate(SagaReport saga) {
    // In a group, the errors of other files have their places already.
    String file = saga.error() == null ? null : saga.error().file();
    return saga.relocated(
            error -> Objects.equals(error.file(), file) ? requireNonNull(relocate(error)) : error)
        .withNodes(
            saga.nodes().stream()
                .map(
                    node ->
                        node.rehearsal() == null
                            ? node
                            : node.withRehearsal(
                                node.rehearsal().withError(relocate(node.rehearsal().error()))))
                .toList());
  }

  private @Nullable FailureReport relocate(@Nullable FailureReport error) {
    if (error == null || error.line() == null) {
      return error;
    }
    Place place = locate(error.line());
    return error.withFile(place.path().toString()).withLine(place.line());
  }
}
