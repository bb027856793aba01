/**
 * Decides which nodes are members: seats, catch-up, adoption, and requests about nodes.
 *
 * <p>The fleet sends a joining node after its current version, a second's work at a time; the
 * worker reads the versions from {@code changes} itself. Each such order names the announcement
 * that it answers, so a late one is void. The comparison with members happens in a {@code
 * JoinWindow}, a pause between two sagas, and goes through the journal as digests. {@code drift},
 * {@code doctor} and {@code plan --live} change nothing, so they go around it: a server writes its
 * question to {@code commands}, and the workers answer on {@code replies} from a connection of
 * their own.
 *
 * <p>A restored log lacks votes that were cast, so its release may be wrong. A worker follows a
 * release only if nothing shows that:
 *
 * <ul>
 *   <li>A worker that cast the vote must find its own yes.
 *   <li>A successor must find that this log opened the round, in {@code outcomes} or else in {@code
 *       commands}. A round carries the time of its opening, so a restored log never opens the same
 *       one again.
 *   <li>The log may be a copy from within the round. So a successor then reads on until another
 *       member has seen the round fail, or all have shown that they did not commit, or 3 s have
 *       passed.
 * </ul>
 *
 * <p>Otherwise the vote is <em>stranded</em>: the worker keeps it and announces it, and adoption
 * asks the other ledgers. The gid holds a checksum of the members' names, by which the orchestrator
 * knows that it has read them all.
 *
 * <p>Each ledger row has its saga's uid, hashes and migration. Migrations that are applied without
 * a saga go to a second table. From those two the history is recovered, as sagas with negative
 * numbers. The rows come in pages, with their works.
 *
 * <p>{@code UnaskedAdoption} takes nodes in without comparing their schemas, if each ledger
 * continues the history. A server does that for ledgers that a run without a server has written,
 * and after {@code lockstep restore}.
 *
 * <p>A backup is cut where the journal ends. A restore gives every input its old offset, and keeps
 * the log's id in a header of the first record of {@code outcomes}. The state is then rebuilt from
 * the journal.
 */
@NullMarked
package dev.lockstep.membership;

import org.jspecify.annotations.NullMarked;
