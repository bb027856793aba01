/** The commands that submit, follow and decide sagas. */
@NullMarked
package dev.lockstep.command.saga;

import org.jspecify.annotations.NullMarked;
