/** Turning a command's statements into migration files. */
@NullMarked
package dev.lockstep.capture;

import org.jspecify.annotations.NullMarked;
