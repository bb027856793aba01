/**
 * A fleet's decider: it routes each input, admits sagas and runs the queue.
 *
 * <p>When a saga commits, the orchestrator sends the first rounds of up to 32 queued sagas in
 * advance, as <em>queued rounds</em>. Each names the round that it follows. It begins after that
 * round's last confirmation, if the fleet had no outcome meanwhile but that round's votes and
 * confirmations. Any other outcome voids all queued rounds, for workers and orchestrator alike.
 *
 * <p>The workers may be ahead, so the orchestrator opens a queued round whatever request has come
 * meanwhile. A cancel, a pause or an urgent saga therefore first puts a record into {@code
 * outcomes}.
 *
 * <p>{@code QueuedRounds} has the conditions. In short, both sagas must be plain ones that need
 * nothing but their round, and no node may be joining, leaving or owing cleanup. The round of a
 * script above 64,000 characters is recorded as queued but not sent in advance, so its workers wait
 * for the prepare.
 *
 * <p>After each input the deciders do whatever has become possible. {@code OneReportOfMany} skips
 * that look while a saga only collects its members' reports. With assertions on, as in the tests,
 * the look is made all the same, and must find nothing.
 */
@NullMarked
package dev.lockstep.fleet;

import org.jspecify.annotations.NullMarked;
