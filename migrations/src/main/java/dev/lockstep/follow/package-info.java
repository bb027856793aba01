/** Waiting for a saga, and putting its report into words. */
@NullMarked
package dev.lockstep.follow;

import org.jspecify.annotations.NullMarked;
