/** Finds, from the text of scripts alone, what may hurt a running application. */
@NullMarked
package dev.lockstep.hazard;

import org.jspecify.annotations.NullMarked;
