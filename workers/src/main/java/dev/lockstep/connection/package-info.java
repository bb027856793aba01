/** A node's URL, and one connection to it. */
@NullMarked
package dev.lockstep.connection;

import org.jspecify.annotations.NullMarked;
