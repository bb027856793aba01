/** Other tools' migration directories and history tables, and what is still to apply. */
@NullMarked
package dev.lockstep.migrate;

import org.jspecify.annotations.NullMarked;
