/** How fast work in batches goes: a copy's, and a backfill's. */
@NullMarked
package dev.lockstep.batch;

import org.jspecify.annotations.NullMarked;
