/**
 * The debugger: a saga's journalled inputs, fed through the deciders again. It touches no database
 * and publishes nothing.
 */
@NullMarked
package dev.lockstep.replay;

import org.jspecify.annotations.NullMarked;
