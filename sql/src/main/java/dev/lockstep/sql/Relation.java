package dev.lockstep.sql;

/** A table as a statement names it. With {@code only}, its partitions and heirs are not meant. */
public record Relation(Name name, boolean only) {}
