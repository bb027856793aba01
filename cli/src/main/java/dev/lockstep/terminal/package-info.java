/** What every command shares: its output, its exit code and the reading of its scripts. */
@NullMarked
package dev.lockstep.terminal;

import org.jspecify.annotations.NullMarked;
