package dev.lockstep.node;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Plays the texts under {@code scenarios} against one real {@link NodeDecider}. A block is one or
 * more inputs, then {@code ----}, then what the decider asks for. {@code -Dlockstep.rewrite} writes
 * that into the texts.
 *
 * <ul>
 *   <li>{@code stage N}, {@code prepare N}, {@code commit N}, {@code release N}, {@code cleanup N}
 *       and the other orders: The command for saga N. Add {@code urgent}, {@code with-upkeep},
 *       {@code stops-upkeep} or {@code for-another-epoch}.
 *   <li>{@code done LANE [HOW]}: The lane's task ends, such as by {@code fails}, {@code gone} or
 *       {@code stranded}
 *   <li>{@code log-shows VERDICT N}, {@code blocked}, {@code pass D}, {@code stop}: The process
 *       reads a verdict; urgent work waits for a lock; time passes; the worker is stopped
 * </ul>
 */
class NodeScenarioTest {
  static List<Path> files() throws IOException {
    try (Stream<Path> files = Files.list(Path.of("src/test/resources/node-scenarios"))) {
      return files.sorted().toList();
    }
  }

  @ParameterizedTest
  @MethodSource("files")
  void happensAsTold(Path file) throws Exception {
    ScriptedNode node = new ScriptedNode();
    StringJoiner played = new StringJoiner("\n\n", "", "\n");
    for (String block : Files.readString(file).strip().split("\\R{2,}", -1)) {
      List<String> inputs = block.lines().takeWhile(line -> !line.equals("----")).toList();
      List<String> lines = new ArrayList<>(inputs);
      lines.add("----");
      for (String input : inputs) {
        lines.addAll(input.startsWith("#") ? List.of() : node.give(List.of(input.split(" ", -1))));
      }
      played.add(String.join("\n", lines));
    }
    if (Boolean.getBoolean("lockstep.rewrite")) {
      Files.writeString(file, played.toString());
    }
    assertThat(played.toString()).isEqualToNormalizingNewlines(Files.readString(file));
  }
}
