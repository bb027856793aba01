/** Talks to a server over HTTP, and follows its sagas. */
@NullMarked
package dev.lockstep.client;

import org.jspecify.annotations.NullMarked;
