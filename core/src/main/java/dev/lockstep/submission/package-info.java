/** Checks a submit, and makes its plans. */
@NullMarked
package dev.lockstep.submission;

import org.jspecify.annotations.NullMarked;
