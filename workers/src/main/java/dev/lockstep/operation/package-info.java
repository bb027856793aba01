/** A class for each statement that is staged or retired. */
@NullMarked
package dev.lockstep.operation;

import org.jspecify.annotations.NullMarked;
