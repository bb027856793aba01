/**
 * The schemas of a node that are tenants: who they are, and what keeps a script within them and
 * within the lock table.
 *
 * <p>A node is one voter however many tenants it has, and only its ledger knows them. Records in
 * Kafka carry the pattern and a few counts, so they do not grow with the tenants. An active tenant
 * is at its node's version, so a saga writes no row for it.
 *
 * <p>A script must leave the shared objects alone. {@code SharedObjects} notes the versions of
 * their catalog rows before the script, and compares those that have changed before the vote. So
 * the spelling of a statement does not matter.
 *
 * <p>Adding or removing a tenant is no saga. The fleet journals the request, and repeats it until
 * the node has answered. The node orders it with the sagas by one advisory lock. A saga's
 * transaction takes that lock shared before it lists the tenants, and a tenant becomes active only
 * under the exclusive lock, at the version that it then reads. So each version reaches the tenant
 * exactly once: by the vote, or by the catch-up before it.
 *
 * <p>A tenant that comes while a saga stages lacks what was staged. The vote finds that, and the
 * node stages again. An autocommit step leaves nothing to find, so the ledger notes where it has
 * run.
 */
@NullMarked
package dev.lockstep.tenant;

import org.jspecify.annotations.NullMarked;
