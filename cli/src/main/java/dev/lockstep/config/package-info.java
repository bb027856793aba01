/** The fleets and nodes that a process is told to serve. */
@NullMarked
package dev.lockstep.config;

import org.jspecify.annotations.NullMarked;
