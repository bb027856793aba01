package dev.lockstep.request;

import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_DEFAULT;
import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_NULL;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import dev.lockstep.input.Texts;
import dev.lockstep.schemas.Mark;
import dev.lockstep.schemas.MigrationStatus;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Files to record as applied, without running them. The state is baseline, imported or marked. */
public record MarkRequest(
    @JsonProperty(required = true) String state,
    @JsonInclude(NON_DEFAULT) boolean shared,
    @JsonInclude(NON_NULL) @Nullable String history,
    List<SentFile> files) {
  /** The state for files that have failed, and that their folder no longer has. */
  public static final String ABANDONED = "abandoned";

  /** Keeps each intent small. */
  private static final int AT_ONCE = 200;

  List<Mark> marks(String keyPrefix) {
    MigrationStatus status =
        ABANDONED.equals(state)
            ? MigrationStatus.FAILED
            : Texts.constant(
                List.of(MigrationStatus.BASELINE, MigrationStatus.IMPORTED, MigrationStatus.MARKED),
                "state",
                state);
    return IntStream.iterate(0, from -> from < files.size(), from -> from + AT_ONCE)
        .mapToObj(
            from ->
                new Mark(
                    files.stream()
                        .skip(from)
                        .limit(AT_ONCE)
                        .map(file -> file.migration(keyPrefix))
                        .toList(),
                    status))
        .toList();
  }
}
