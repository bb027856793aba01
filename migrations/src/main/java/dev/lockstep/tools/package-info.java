/** How each migration tool names, orders, reads and records its files. */
@NullMarked
package dev.lockstep.tools;

import org.jspecify.annotations.NullMarked;
