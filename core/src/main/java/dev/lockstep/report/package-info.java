/** Makes the documents from a fleet's state, and keeps what only they need. */
@NullMarked
package dev.lockstep.report;

import org.jspecify.annotations.NullMarked;
