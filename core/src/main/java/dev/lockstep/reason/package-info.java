/** The deciders' reasons, as codes with fields, and their words. */
@NullMarked
package dev.lockstep.reason;

import org.jspecify.annotations.NullMarked;
