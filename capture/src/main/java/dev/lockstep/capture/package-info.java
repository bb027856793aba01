/**
 * Turning a command's statements into migration files.
 *
 * <p>{@code capture} makes ordinary files, so nothing else knows of it. {@code CaptureFlow} has its
 * course.
 *
 * <p>The command reaches the scratch database through a {@code Wiretap}, which follows PostgreSQL's
 * protocol. The statement log would not do. It lacks the types of parameters, the rows of a {@code
 * COPY}, and what the command was told. Each {@code Framework} then rewrites the statements about
 * its own tables, and {@code Drafting} cuts the rest into a {@code Draft} for each history row.
 *
 * <p>Whatever PostgreSQL tells the command may steer it. So {@code StatementJudge} leaves out only
 * the reads that it knows to be of the catalog. Any other becomes an assertion or a refusal. An id
 * or a count comes with a write whether the command wants it or not. {@code Reruns} therefore runs
 * the command again, with moved sequences, a renamed schema, and other counts from the wiretap. If
 * it sends something else, a third run with the true answers tells its own random values from those
 * that it was told.
 *
 * <p>{@code DraftProof} replays the drafts and compares the result. A column that differs between
 * two replays is random, and is not compared.
 */
@NullMarked
package dev.lockstep.capture;

import org.jspecify.annotations.NullMarked;
