/** The commands that run Lockstep's processes. */
@NullMarked
package dev.lockstep.process;

import org.jspecify.annotations.NullMarked;
