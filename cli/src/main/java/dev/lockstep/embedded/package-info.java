/** A real Kafka broker in this process, and real PostgreSQL servers as its children. */
@NullMarked
package dev.lockstep.embedded;

import org.jspecify.annotations.NullMarked;
