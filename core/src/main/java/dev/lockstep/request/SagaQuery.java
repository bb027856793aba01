package dev.lockstep.request;

import dev.lockstep.schemas.Phase;
import org.jspecify.annotations.Nullable;

/**
 * Which sagas to list. A null leaves out nothing. {@code fold} leaves out the followers, and {@code
 * behind} asks for those of one saga.
 */
public record SagaQuery(
    @Nullable Phase state,
    @Nullable String search,
    boolean fold,
    @Nullable String behind,
    long offset,
    int limit) {}
