/** Decides which nodes are members: seats, catch-up, adoption, and requests about nodes. */
@NullMarked
package dev.lockstep.membership;

import org.jspecify.annotations.NullMarked;
