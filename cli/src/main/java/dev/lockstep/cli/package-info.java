/** The {@code lockstep} command, and what its subcommands share. */
@NullMarked
package dev.lockstep.cli;

import org.jspecify.annotations.NullMarked;
