/** The pure deciders of a fleet and its sagas: no clock, randomness or I/O. */
@NullMarked
package dev.lockstep.fleet;

import org.jspecify.annotations.NullMarked;
