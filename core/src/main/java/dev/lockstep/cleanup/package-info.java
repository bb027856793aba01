/** The cleanup that nodes owe. */
@NullMarked
package dev.lockstep.cleanup;

import org.jspecify.annotations.NullMarked;
