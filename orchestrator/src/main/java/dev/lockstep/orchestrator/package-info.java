/** One orchestrator: the saga's stream, and the view that answers for it. */
@NullMarked
package dev.lockstep.orchestrator;

import org.jspecify.annotations.NullMarked;
