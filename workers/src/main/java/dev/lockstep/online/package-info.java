/** Stages the slow part of ordinary DDL, and swaps it in within the transaction. */
@NullMarked
package dev.lockstep.online;

import org.jspecify.annotations.NullMarked;
