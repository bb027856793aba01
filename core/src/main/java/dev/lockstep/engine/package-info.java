/** Drives the deciders: what both logs share, and the whole engine for the one in memory. */
@NullMarked
package dev.lockstep.engine;

import org.jspecify.annotations.NullMarked;
