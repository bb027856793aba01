/**
 * Lockstep as a library. Begin at {@link dev.lockstep.api.Lockstep}. No other package is for
 * programs to use.
 */
@NullMarked
package dev.lockstep.api;

import org.jspecify.annotations.NullMarked;
