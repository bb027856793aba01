/** Answers questions from the journal, so that any orchestrator can answer any of them. */
@NullMarked
package dev.lockstep.query;

import org.jspecify.annotations.NullMarked;
