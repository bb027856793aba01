/** What a client says to PostgreSQL, and what comes of it. */
@NullMarked
package dev.lockstep.wire;

import org.jspecify.annotations.NullMarked;
