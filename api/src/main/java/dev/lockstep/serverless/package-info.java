/**
 * Running a command with no server: the history comes from the ledgers, and a broker lasts for one
 * run.
 */
@NullMarked
package dev.lockstep.serverless;

import org.jspecify.annotations.NullMarked;
