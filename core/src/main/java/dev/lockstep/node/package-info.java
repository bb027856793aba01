/** The pure decider of a worker's part for one node: no clock, randomness or I/O. */
@NullMarked
package dev.lockstep.node;

import org.jspecify.annotations.NullMarked;
