/** The command that applies a migration directory. */
@NullMarked
package dev.lockstep.command.migrate;

import org.jspecify.annotations.NullMarked;
