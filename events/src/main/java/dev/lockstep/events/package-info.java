/** What the orchestrator and the workers share: topics, encodings and the verdict. */
@NullMarked
package dev.lockstep.events;

import org.jspecify.annotations.NullMarked;
