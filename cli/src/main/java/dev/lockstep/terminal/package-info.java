/** The terminal that a command prints to, and the logging of a process. */
@NullMarked
package dev.lockstep.terminal;

import org.jspecify.annotations.NullMarked;
