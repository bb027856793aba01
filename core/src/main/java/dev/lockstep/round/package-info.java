/**
 * The only place where votes are counted.
 *
 * <p>Events lists the topics. A fleet's id is a hash of its name and the id of the {@code outcomes}
 * topic. A worker knows it without asking, and it changes exactly when the offsets in gids would
 * lose their meaning. A restore keeps both. A saga's number follows from its intent's offset, so it
 * is the same when a Streams transaction is retried. A restored log uses numbers again, so a saga
 * also has a <em>uid</em>, a hash of its number and time. One input holds all the steps of a chain,
 * so it is accepted whole or not at all.
 *
 * <p>A temporary name has four parts: a hash of the fleet's id and the node, the saga's number, the
 * statement's position, and a piece of the uid. So a worker finds its own objects by their prefix,
 * and a record of cleanup needs only a node and a saga. A staged database carries the suffix {@code
 * _part} until its contents are in.
 *
 * <p>A round has no deadline of its own, because a statement may rightly take hours. A timeout only
 * wakes the orchestrator for a retry. While a round is open the orchestrator says so every second
 * on {@code commands}, so a vote that blocks nobody can wait for a slow node and still notice a
 * dead orchestrator.
 */
@NullMarked
package dev.lockstep.round;

import org.jspecify.annotations.NullMarked;
