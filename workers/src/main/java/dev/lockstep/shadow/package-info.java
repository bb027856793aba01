/**
 * Copies a table into its new shape while the application writes to it, and exchanges the two.
 *
 * <p>The script never runs on the shadow table, where its names would mean other things. The vote
 * exchanges the table twice instead: for an empty <em>stand-in</em>, on which the script runs as
 * written, and then for the shadow. So PostgreSQL itself chooses every name and raises every error.
 * A {@code Blueprint} is a table with all that hangs on it, read from the catalogs as the
 * statements that make it. After each exchange it must be the same as before. Staging begins with a
 * rehearsal of the first exchange, which it rolls back. That gives the shadow's shape, and finds
 * the obstacles that no list has.
 *
 * <p>All else is in a schema of its own, the {@code Workshop}: the write logs, the queries, and the
 * steps that are left. Each step records its end in its own transaction, so a new worker resumes
 * it. {@code Premises} are digests of what the copy rests on, such as the table's file and the
 * functions of its expressions. If the vote finds one changed, the node stages again.
 *
 * <p>A table's writes are logged in a trigger's condition, so no event waits for the end of the
 * application's statement. A row is known by a key that the script leaves as it is, or else by its
 * {@code ctid}. {@code LogKeeper} replays the logs while the saga waits. It runs a workshop's code,
 * so it takes only those that hold an object of the worker's own role. A vote that finds more than
 * 5,000 rows there gives way to another round.
 *
 * <p>A snapshot from before the last replay would find the shadow as it was then. {@code
 * SnapshotCheck} fails such a transaction, until the sweep has seen the last of them end.
 *
 * <p>The old table stays until the sweep, because a prepared transaction removes files before it
 * releases its locks. Meanwhile a trigger on it rejects every write.
 *
 * <p>The vote adds foreign keys as {@code NOT VALID}, because {@code KeyProof} has checked their
 * rows. A comment marks each, so that any later cleanup finds and validates it.
 */
@NullMarked
package dev.lockstep.shadow;

import org.jspecify.annotations.NullMarked;
