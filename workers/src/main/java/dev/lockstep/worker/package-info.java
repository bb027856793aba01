/**
 * Connects each node's decider to Kafka and to PostgreSQL.
 *
 * <p>A worker keeps no state. It gathers its nodes' good news for up to 50 ms, so that it costs the
 * broker one sync.
 *
 * <p>At its start it takes the <em>fence</em>, an advisory lock that only one worker of a database
 * can hold, and ends its predecessor's backends. It looks at the ledger, the prepared transactions
 * and its temporary objects, and announces what it has found. The orchestrator answers with what is
 * outstanding, and only then does the worker create the ledger. Any lost connection leads down this
 * same path, so there is one way to recover.
 *
 * <p>A node does one task at a time in each of four <em>lanes</em>. It takes up its orders one by
 * one in the vote lane. Whatever stages or drops objects goes on to the background lane, or to that
 * of urgent sagas. Requests about tenants have the fourth. A {@code Job} is a node's share of a
 * saga, resolved once into where it runs and what it writes to the ledger. Each lane that is busy
 * has a connection. One that falls idle is kept for 5 s, or longer in a process with more than 200
 * nodes of the fleet. If urgent work waits for a lock of a background task, the worker cancels that
 * task and runs it again later. The orchestrator does not hear of it.
 *
 * <p>{@code Pacing} keeps a large process from starving its own pings. Of each fleet, at most 32
 * nodes connect or announce themselves at a time, and at most 32 clean up. A {@code Turnstile}
 * keeps each count, so that nodes that hang hold up nobody for long. If more than 32 of them are to
 * vote, all connect before any begins. The votes themselves are not paced, because a script may
 * take long.
 *
 * <p>An announcement carries the end of {@code outcomes} as read before the worker looked. If
 * another announcement for the node was accepted after that offset, this one may be a zombie's: the
 * orchestrator ignores it, and asks its worker to announce again.
 *
 * <p>A fence cannot keep a worker from a copy of the database, so an announcement also says which
 * database it is about, and the orchestrator keeps the seat for one. A rival that was seen alive
 * beside a member never gets the seat by silence alone, because a mere restart of the member's
 * worker would then hand the node to a clone. Every new connection must see its own fence in {@code
 * pg_locks}, which shows that both are on one instance.
 *
 * <p>A vote takes five round trips to its node:
 *
 * <ul>
 *   <li>The check of the fence.
 *   <li>The ledger row, with the script.
 *   <li>The look at its locks.
 *   <li>{@code PREPARE}.
 *   <li>The commit, with the session's reset.
 * </ul>
 *
 * <p>A script adds one for every 128 statements or 8,000 characters, and up to two for each {@code
 * SELECT}, {@code DO}, {@code CALL} or {@code COPY}. Lockstep's own SQL on that connection is
 * planned anew each time, because the reset that keeps a script's cached plans from the next script
 * also drops Lockstep's.
 *
 * <p>Lock waits are bounded from outside: the fence's connection samples the working one, names the
 * blocker, and cancels. A longer {@code lock_timeout} in PostgreSQL covers a frozen worker. The
 * fence's connection stays in the login role, which may see and cancel the other. It also notices a
 * backend that waits for a worker that is waiting for it, as behind a firewall.
 *
 * <p>Nodes find out that they share an instance through an advisory lock on a number that they
 * agree on, because clones share a system identifier.
 */
@NullMarked
package dev.lockstep.worker;

import org.jspecify.annotations.NullMarked;
