/** The commands that talk to a server, and {@code plan}, which needs none. */
@NullMarked
package dev.lockstep.client;

import org.jspecify.annotations.NullMarked;
