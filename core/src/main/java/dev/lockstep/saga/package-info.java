/** Decides one saga's way through its phases. */
@NullMarked
package dev.lockstep.saga;

import org.jspecify.annotations.NullMarked;
