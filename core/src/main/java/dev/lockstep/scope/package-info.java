/**
 * Which of a fleet's nodes and tenants a saga is for: its waves, and the targets that it leaves
 * out.
 */
@NullMarked
package dev.lockstep.scope;

import org.jspecify.annotations.NullMarked;
