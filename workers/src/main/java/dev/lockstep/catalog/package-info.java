/** Reads a node's catalogs, and changes nothing. */
@NullMarked
package dev.lockstep.catalog;

import org.jspecify.annotations.NullMarked;
