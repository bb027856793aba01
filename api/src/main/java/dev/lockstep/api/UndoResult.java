package dev.lockstep.api;

import java.util.List;

/**
 * What an undo has done.
 *
 * @param version the fleet's version afterwards, which an undo raises too
 * @param undone the files that are pending again, in the order in which they were undone
 */
public record UndoResult(long version, List<String> undone, List<String> warnings) {}
