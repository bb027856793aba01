/**
 * Which of a fleet's nodes and tenants a saga is for: its waves, and the targets that it leaves
 * out.
 *
 * <p>Waves, leaving out and batches all answer one question: in which targets does this transaction
 * run the script? The saga's {@code Work} carries the answer, as a wave and a list of exclusions.
 * {@code Waves} reads it for nodes, and {@code TenantScope} for a node's tenants. A share travels
 * as a number and a quota for each node. So the records grow only with the targets that are named
 * or left out.
 *
 * <p>A tenant that is not at its node's version has a mark in {@code lockstep.tenants}, written in
 * the transaction that makes it so. The marks alone say what is left to do, so a re-run, a
 * successor and a restored backup all go on alike.
 *
 * <ul>
 *   <li>{@code ahead}: a wave writes it, and the last round or the undo script ends it
 *   <li>{@code behind}: the round that leaves the tenant out writes it, and its catch-up ends it
 *   <li>{@code lost}: a cancel that does not make the tenant level writes it, and its adoption ends
 *       it
 *   <li>{@code due}: the round of a saga in batches writes it, and its batch or a failure ends it
 * </ul>
 *
 * <p>A saga that may leave targets out votes as any other. After a first failure, {@code
 * LeavingOut} asks for a rehearsal that goes past failures, collects them in {@code Faults}, and
 * opens a round without them. A node that is left out becomes a joining node. {@code TenantBatches}
 * leads both that rehearsal and the commits of batches, which come before the node confirms its
 * version.
 *
 * <p>The result of {@code discover} is an input like any other, with names and no URLs. {@code
 * Discoveries} turns it into the requests that a person would make.
 */
@NullMarked
package dev.lockstep.scope;

import org.jspecify.annotations.NullMarked;
