/** The fence, the working connections under it, and the watch over them. */
@NullMarked
package dev.lockstep.session;

import org.jspecify.annotations.NullMarked;
