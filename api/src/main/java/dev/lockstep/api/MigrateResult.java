package dev.lockstep.api;

import java.util.List;

/**
 * What a migrate has done.
 *
 * @param version the fleet's version afterwards, which counts its sagas and is no file's version
 * @param applied the files that ran, in order
 * @param recorded the files that an import or a baseline has recorded as applied, without running
 *     them
 * @param leftOut the nodes that lack these files, as those of {@link Configuration#without} do
 */
public record MigrateResult(
    long version,
    List<String> applied,
    List<String> recorded,
    List<String> leftOut,
    List<String> warnings) {}
