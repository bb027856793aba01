/** Checks what Lockstep needs of a node. */
@NullMarked
package dev.lockstep.doctor;

import org.jspecify.annotations.NullMarked;
