/** Reads a script once, into typed statements. Tokens are not seen outside this package. */
@NullMarked
package dev.lockstep.sql;

import org.jspecify.annotations.NullMarked;
