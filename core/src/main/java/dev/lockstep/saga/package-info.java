/**
 * Decides one saga's way through its phases.
 *
 * <p>A joining node runs the scripts in the order of their versions, so the members must reach the
 * schema that this gives:
 *
 * <ul>
 *   <li>A saga that is passed gets the next version, and every member stages again. A worker keeps
 *       an index if no catalog row that bears on it is younger than the ledger row of the version
 *       that passed it.
 *   <li>A saga that passes must not be affected by the other's temporary indexes. Its worker looks
 *       at the transaction before it votes. If the script has used such an index, the worker drops
 *       it in the transaction and runs the script again.
 * </ul>
 *
 * <p>A saga with canaries has two rounds for each wave: a rehearsal, and the vote of the nodes that
 * the wave reaches. The first rehearsal is of all targets. After the last approval all members
 * vote. Only the last makes a version. From the canaries' verdict on, the saga keeps the commit
 * slot.
 *
 * <p>A canary writes its ledger row under the name {@code NODE@trial}, in the change's own
 * transaction. Any later transaction of that saga finds the row, skips the script, and replaces the
 * row with the real one. So the approval, a re-run and a catch-up are the same for a canary as for
 * any node. The undo script's transaction deletes the row.
 *
 * <p>A worker reports that row when it connects, and the fleet keeps it as the node's <em>trial
 * marker</em>. {@code TakeBacks} acts on every marker whose saga has aborted, whether the node is a
 * member or comes back from a pause or a backup. The orchestrator keeps a withdrawn trial's undo
 * script for that. A node with such a marker neither catches up nor votes.
 *
 * <p>A canary is first compared with its own schema from before the trial, so that drift which it
 * had already does not count against it. Only then is it compared with members, which a job may
 * have changed alike.
 *
 * <p>A migration's down part is a plain saga, whose ledger row says that it undoes that migration.
 * So the history can be recovered with it.
 */
@NullMarked
package dev.lockstep.saga;

import org.jspecify.annotations.NullMarked;
