/** The only place where votes are counted. */
@NullMarked
package dev.lockstep.round;

import org.jspecify.annotations.NullMarked;
