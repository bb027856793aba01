/** The command that replays a saga. */
@NullMarked
package dev.lockstep.command.replay;

import org.jspecify.annotations.NullMarked;
