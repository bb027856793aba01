/** Turns a script into plans. PostgreSQL is the parser: this package only lexes. */
@NullMarked
package dev.lockstep.plan;

import org.jspecify.annotations.NullMarked;
