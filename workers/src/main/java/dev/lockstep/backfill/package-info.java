/**
 * Running an UPDATE or a DELETE over one range of its table's key at a time.
 *
 * <p>A backfill is the staging of a step whose transaction is all but empty. {@code BackfillPhase}
 * has every member rehearse, and then lets them run. The log holds no cursor, because a standby or
 * a backup may be behind it.
 *
 * <p>The cursor is a row of {@code lockstep.backfills}, which each batch moves only from the value
 * that it has read. So a second worker cannot repeat a batch. A batch does not wait for the disk,
 * since a crash loses the rows and the cursor together. The vote deletes the row if it is finished.
 * If it is not, as after a failover, the node stages again. After an abort the row stays, and a
 * later saga finds it by its table and its statement. {@code Start} decides whether it still holds,
 * and {@code Unfinished} keeps other writes from its columns.
 *
 * <p>A batch reads its last key from the index, and adds that range to the statement's own
 * condition. One that fails is tried again in halves, which gets up to a locked or faulty row and
 * names it. {@code Fitness} asks the catalogs for all that would give the statement another meaning
 * in batches. A pause is owed cleanup: it ends the node's task as an abort would, and drops
 * nothing.
 */
@NullMarked
package dev.lockstep.backfill;

import org.jspecify.annotations.NullMarked;
