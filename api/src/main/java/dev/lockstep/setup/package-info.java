/** What a server or a run without one is given, and the parts that it starts. */
@NullMarked
package dev.lockstep.setup;

import org.jspecify.annotations.NullMarked;
