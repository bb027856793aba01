/** The flags of a command that works on the nodes itself. */
@NullMarked
package dev.lockstep.alone;

import org.jspecify.annotations.NullMarked;
