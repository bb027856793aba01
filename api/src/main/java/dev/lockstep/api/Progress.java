package dev.lockstep.api;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * How far one node has come with a file.
 *
 * @param phase in words, such as {@code backfilling orders}
 * @param percent of that phase, where that is known
 */
public record Progress(
    String file,
    String node,
    @Nullable String tenant,
    String phase,
    @Nullable Integer percent,
    @Nullable Long rows,
    @Nullable Duration timeLeft) {}
