/** The commands that run until they are stopped, and rebuild. */
@NullMarked
package dev.lockstep.command.process;

import org.jspecify.annotations.NullMarked;
