/** The command that reviews scripts without running them. */
@NullMarked
package dev.lockstep.command.plan;

import org.jspecify.annotations.NullMarked;
