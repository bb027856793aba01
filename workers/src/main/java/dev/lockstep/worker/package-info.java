/** Connects each node's decider to Kafka and to PostgreSQL. */
@NullMarked
package dev.lockstep.worker;

import org.jspecify.annotations.NullMarked;
