/** A fleet's state: its store, read-only views of it, and the only code that applies facts. */
@NullMarked
package dev.lockstep.state;

import org.jspecify.annotations.NullMarked;
