package dev.lockstep.document;

import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_DEFAULT;
import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_NULL;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.lockstep.schemas.CommitMode;
import io.soabase.recordbuilder.core.RecordBuilder;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A node. What its database is, only an announcement of its worker tells. {@code next} says what to
 * do about it.
 */
@RecordBuilder
public record NodeReport(
    String name,
    State state,
    long version,
    @Nullable String postgres,
    @Nullable CommitMode commit,
    @Prose @Nullable String reason,
    @Prose @Nullable String next,
    boolean member,
    @Nullable String trial,
    @Nullable Database database,
    List<Database> rivals,
    @Nullable FailureReport error,
    List<String> owedCleanup,
    @JsonInclude(NON_NULL) @Nullable Integer tenants,
    @JsonInclude(NON_NULL) @Nullable Integer tenantsLeftOut,
    @JsonInclude(NON_DEFAULT) int tenantsAhead)
    implements NodeReportBuilder.With {
  public enum State {
    ACTIVE,
    DIVERGED,
    JOINING,
    /** It is joining, because a saga has left it out. */
    BEHIND,
    PAUSED,
    REMOVED,
    DOWN
  }

  public record Database(String address, String name, long timeline) {}
}
