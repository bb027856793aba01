/** Questions that a server puts to the workers outside any saga: drift, and the doctor's checks. */
@NullMarked
package dev.lockstep.probe;

import org.jspecify.annotations.NullMarked;
