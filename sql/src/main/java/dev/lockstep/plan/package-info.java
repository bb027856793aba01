/** Gives each statement of a script its treatment, and cuts the script into plans. */
@NullMarked
package dev.lockstep.plan;

import org.jspecify.annotations.NullMarked;
