package dev.lockstep.sql;

/** A piece of a script, by its offsets. */
public record Span(int start, int end) {}
