/**
 * Which versions and migrations a fleet has run, and whether a ledger agrees.
 *
 * <p>A group is one script, which {@code Groups} joins from its files. After a file that may leave
 * something in the session stands {@code RESET lockstep.session}. There a worker fires the deferred
 * triggers and resets the session, as it does between tenants. So staging, tenants, trials and
 * catching up know nothing of groups. The submit lists the files with their first lines, by which
 * {@code GroupLines} turns a line back into a file's.
 *
 * <p>A history is a prefix of its migrations' keys. Another tool's rows are statements in the
 * work's {@code bookkeeping}, which run wherever the script does.
 */
@NullMarked
package dev.lockstep.history;

import org.jspecify.annotations.NullMarked;
