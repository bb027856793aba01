/**
 * The pure decider of a worker's part for one node: no clock, randomness or I/O.
 *
 * <p>If {@code commands} lags more than 8 MiB behind {@code outcomes}, the process stops counting
 * rounds, and relies on the commands.
 */
@NullMarked
package dev.lockstep.node;

import org.jspecify.annotations.NullMarked;
