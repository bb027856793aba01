/** A fleet's decider: it routes each input, admits sagas and runs the queue. */
@NullMarked
package dev.lockstep.fleet;

import org.jspecify.annotations.NullMarked;
