package dev.lockstep.flow;

import dev.lockstep.migrate.Reading;
import dev.lockstep.request.HistoryName;
import java.nio.file.Path;
import java.util.List;

/** The folders that a run is about, and the history that they have in the fleet. */
public record Subject(List<Path> roots, Reading reading, HistoryName history) {}
