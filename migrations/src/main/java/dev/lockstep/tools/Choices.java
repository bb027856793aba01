package dev.lockstep.tools;

import java.util.List;
import java.util.function.UnaryOperator;

/**
 * What a tool would take from its command line or its connection. {@code contexts} is empty if none
 * were given. {@code session} gives the nodes' {@code schema}, {@code user} or {@code database}, or
 * the history {@code table}; it may have to ask them.
 */
public record Choices(
    Placeholders placeholders,
    List<String> contexts,
    String labels,
    UnaryOperator<String> session) {}
