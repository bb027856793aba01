/**
 * Running a command with no server: the history comes from the ledgers, and a broker lasts for one
 * run.
 *
 * <p>A run without a server takes the fleet's id from the ledgers, so no row is rewritten and the
 * last run's objects are its own. Its workers start at the first request that the ledgers cannot
 * answer.
 *
 * <p>A run holds an advisory lock on every node, on the connection that its worker later takes for
 * its fence. It notes in {@code lockstep.serverless} who the members are, and that it is
 * unfinished. {@code Roster} refuses nodes that are not that fleet. A node that is behind is a
 * joining one, and {@code CatchingUp} waits for it before the command's own work.
 *
 * <p>Each ledger row keeps its version's {@code Work}, which is the script with its plan. {@code
 * MemoryLog} fetches a version from a member only when a node or a tenant needs it, so a run with
 * nothing to do reads no script. {@code Settlement} gives the same work to a node that lost its
 * vote. {@code KeptWorks} decides what is kept.
 */
@NullMarked
package dev.lockstep.serverless;

import org.jspecify.annotations.NullMarked;
