/** The commands about a fleet's nodes. */
@NullMarked
package dev.lockstep.command.node;

import org.jspecify.annotations.NullMarked;
