package dev.lockstep.report;

import dev.lockstep.schemas.Phase;
import org.jspecify.annotations.Nullable;

/**
 * Which sagas to list. A <em>follower</em> has aborted only because a saga before it did: {@code
 * fold} leaves followers out, and {@code behind} asks for those of one saga.
 */
public record SagaFilter(@Nullable Phase phase, boolean fold, @Nullable Long behind) {}
