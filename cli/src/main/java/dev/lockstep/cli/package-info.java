/** The entry point, which lists the commands. */
@NullMarked
package dev.lockstep.cli;

import org.jspecify.annotations.NullMarked;
