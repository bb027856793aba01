/** What each framework keeps in tables of its own. */
@NullMarked
package dev.lockstep.framework;

import org.jspecify.annotations.NullMarked;
