/** The API of one fleet: its requests, and the implementation that answers them from an engine. */
@NullMarked
package dev.lockstep.request;

import org.jspecify.annotations.NullMarked;
