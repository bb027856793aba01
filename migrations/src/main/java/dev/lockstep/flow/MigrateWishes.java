package dev.lockstep.flow;

import dev.lockstep.submission.SubmitOptions;
import dev.lockstep.tools.Body;
import io.soabase.recordbuilder.core.RecordBuilder;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a migrate is asked for.
 *
 * @param urgent the one file to apply
 * @param patience how long to wait for a server
 * @param undo with canaries, the script that takes the place of the files' down parts
 * @param without the nodes that a run without a server leaves out
 */
@RecordBuilder
public record MigrateWishes(
    Subject subject,
    Past past,
    Aim aim,
    @Nullable String target,
    @Nullable String urgent,
    boolean outOfOrder,
    boolean steps,
    boolean group,
    boolean hold,
    boolean detach,
    @Nullable Duration patience,
    SubmitOptions options,
    @Nullable Body undo,
    boolean hasServer,
    List<String> without) {
  public enum Aim {
    LIST,
    CHECK,
    REHEARSE,
    APPLY
  }
}
