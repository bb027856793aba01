/**
 * What users give: its forms and limits, how it is refused, and how it is shown without secrets.
 */
@NullMarked
package dev.lockstep.input;

import org.jspecify.annotations.NullMarked;
