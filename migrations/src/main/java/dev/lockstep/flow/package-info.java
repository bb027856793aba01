/** The course of a migrate or an undo, which the command and the library share. */
@NullMarked
package dev.lockstep.flow;

import org.jspecify.annotations.NullMarked;
