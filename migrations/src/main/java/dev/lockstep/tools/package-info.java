/**
 * How each migration tool names, orders, reads and records its files.
 *
 * <p>For a new tool, write a subclass of {@code Tool}, list it in {@code Tools}, and give it a
 * section in docs/reference/tools.md. A migration's key, rank and checksum are stored in fleets'
 * histories, so they must not change for a folder that an earlier release could apply. If a key
 * must change, {@code isRecordedAs} has to find the old one.
 */
@NullMarked
package dev.lockstep.tools;

import org.jspecify.annotations.NullMarked;
