/** What scripts would do on a node, found out without running them. */
@NullMarked
package dev.lockstep.outlook;

import org.jspecify.annotations.NullMarked;
