/** Copies a table into its new shape while the application writes to it, and exchanges the two. */
@NullMarked
package dev.lockstep.shadow;

import org.jspecify.annotations.NullMarked;
