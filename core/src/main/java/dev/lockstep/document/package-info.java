/**
 * What the API answers, and the commands print with {@code --json}. The names of the components are
 * released.
 */
@NullMarked
package dev.lockstep.document;

import org.jspecify.annotations.NullMarked;
