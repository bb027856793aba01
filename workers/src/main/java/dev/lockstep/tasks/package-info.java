/** Does the tasks of a node's decider on a real database. */
@NullMarked
package dev.lockstep.tasks;

import org.jspecify.annotations.NullMarked;
