/**
 * A fleet's state: its store, read-only views of it, and the only code that applies facts.
 *
 * <p>The generated classes keep the names under which they were released. The code calls some of
 * them otherwise:
 *
 * <ul>
 *   <li>{@code Trace}: A trial marker
 *   <li>{@code Intake}: A join window
 *   <li>{@code Recite}, {@code Recital}: Reading a page of a ledger; how far that has got
 *   <li>{@code Transcribe}: Sending marks to the ledgers: migrations that count as applied without
 *       a saga
 *   <li>{@code Kinship}: Whether a ledger that is being adopted has this fleet's history
 *   <li>{@code Debt}: Cleanup that a node owes
 * </ul>
 *
 * <p>{@code Join}, {@code Trace}, {@code Intake}, {@code Debt} and {@code TenantRequest} each store
 * an order that awaits its answer. {@code Outstanding} reads all five, and has the one rule for
 * whether an order is out, is answered or is due again.
 */
@NullMarked
package dev.lockstep.state;

import org.jspecify.annotations.NullMarked;
