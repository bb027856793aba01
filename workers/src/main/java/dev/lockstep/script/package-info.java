/** Runs a script on a node: its staging, its transaction, its vote and its upkeep. */
@NullMarked
package dev.lockstep.script;

import org.jspecify.annotations.NullMarked;
