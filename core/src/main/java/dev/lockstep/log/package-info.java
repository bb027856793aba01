/** A fleet's log, its form in memory, and the encoding of its records. */
@NullMarked
package dev.lockstep.log;

import org.jspecify.annotations.NullMarked;
