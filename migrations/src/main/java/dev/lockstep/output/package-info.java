/** What a run tells its user: its results, its progress and its errors. */
@NullMarked
package dev.lockstep.output;

import org.jspecify.annotations.NullMarked;
