/** Lockstep's own tables in a node. */
@NullMarked
package dev.lockstep.ledger;

import org.jspecify.annotations.NullMarked;
