/** Running an UPDATE or a DELETE over one range of its table's key at a time. */
@NullMarked
package dev.lockstep.backfill;

import org.jspecify.annotations.NullMarked;
