/** Takes from the journal what a replay needs. */
@NullMarked
package dev.lockstep.recorder;

import org.jspecify.annotations.NullMarked;
