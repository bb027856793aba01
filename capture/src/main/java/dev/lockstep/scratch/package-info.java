/** The throwaway database, and the command that migrates it. */
@NullMarked
package dev.lockstep.scratch;

import org.jspecify.annotations.NullMarked;
