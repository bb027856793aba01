/** The Kafka Streams topology around the deciders. */
@NullMarked
package dev.lockstep.stream;

import org.jspecify.annotations.NullMarked;
