/** Everything that talks to PostgreSQL. */
@NullMarked
package dev.lockstep.postgres;

import org.jspecify.annotations.NullMarked;
