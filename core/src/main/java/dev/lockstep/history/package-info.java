/** Which versions and migrations a fleet has run, and whether a ledger agrees. */
@NullMarked
package dev.lockstep.history;

import org.jspecify.annotations.NullMarked;
