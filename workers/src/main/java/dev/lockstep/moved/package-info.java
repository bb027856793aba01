/** Replays the type changes of format 2, which moved their columns to the end of the table. */
@NullMarked
package dev.lockstep.moved;

import org.jspecify.annotations.NullMarked;
