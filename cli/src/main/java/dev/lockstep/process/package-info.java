/** Starts and stops the parts of a running Lockstep. */
@NullMarked
package dev.lockstep.process;

import org.jspecify.annotations.NullMarked;
