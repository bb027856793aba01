/**
 * The HTTP API.
 *
 * <p>The console is plain JavaScript modules, with no build step. A browser has six connections to
 * a host for all its tabs, so the console never sends a request that waits. It asks for the fleet's
 * revision a little more often than once a second.
 */
@NullMarked
package dev.lockstep.http;

import org.jspecify.annotations.NullMarked;
