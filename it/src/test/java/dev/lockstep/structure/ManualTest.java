package dev.lockstep.structure;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Manual;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The manual must not name a page, a heading or a flag that is not there. */
class ManualTest {
  private static final Pattern LINK = Pattern.compile("]\\((?!https?:)([^)#]*)#?([^)]*)\\)");
  private static final Pattern COMMAND =
      Pattern.compile("(?m)(?:^\\$? *|`|run: )(?:\\./)?lockstep ([a-z][^`\n#|]*)");

  @Test
  void everyLinkLeadsToAPageAndItsHeading() throws IOException {
    List<String> broken = new ArrayList<>();
    for (Path page : pages()) {
      for (MatchResult link : LINK.matcher(Files.readString(page)).results().toList()) {
        Path target = link.group(1).isEmpty() ? page : page.resolveSibling(link.group(1));
        if (!Files.exists(target)
            || !(link.group(2).isEmpty() || anchors(target).contains(link.group(2)))) {
          broken.add(page + ": " + link.group());
        }
      }
    }
    assertThat(broken).isEmpty();
  }

  @Test
  void theContentsListEveryPage() throws IOException {
    assertThat(
            pages().stream()
                .filter(page -> !page.endsWith("README.md"))
                .map(page -> "(" + Manual.ROOT.relativize(page) + ")"))
        .isNotEmpty()
        .allMatch(Files.readString(Manual.ROOT.resolve("README.md"))::contains);
  }

  @Test
  void everyCommandHasTheFlagsThatItIsShownWith() throws IOException {
    Map<String, Cli> helps = new HashMap<>();
    List<String> unknown = new ArrayList<>();
    for (Path page : pages()) {
      for (MatchResult line : COMMAND.matcher(Files.readString(page)).results().toList()) {
        String name = line.group(1).replaceFirst("^((?:node |tenant |backfill )?[a-z-]+).*", "$1");
        Cli help = helps.computeIfAbsent(name, each -> Cli.run((each + " --help").split(" ", -1)));
        Stream.concat(
                Stream.of("lockstep " + name),
                Pattern.compile("(?<= )--[a-z-]+")
                    .matcher(line.group(1))
                    .results()
                    .map(MatchResult::group))
            .filter(word -> !help.out().replace("[no-]", "").contains(word))
            .forEach(word -> unknown.add(page + ": " + name + ": " + word));
      }
    }
    assertThat(helps).containsKeys("migrate", "node add");
    assertThat(unknown).isEmpty();
  }

  private static List<Path> pages() throws IOException {
    try (Stream<Path> files = Files.walk(Manual.ROOT)) {
      return Stream.concat(
              Stream.of(Path.of("../README.md")),
              files.filter(file -> file.toString().endsWith(".md")))
          .toList();
    }
  }

  private static List<String> anchors(Path page) throws IOException {
    return Files.readAllLines(page).stream()
        .filter(line -> line.matches("#+ .*"))
        .map(
            line ->
                line.replaceFirst("#+ ", "")
                    .toLowerCase(Locale.ROOT)
                    .replaceAll("[^\\w -]", "")
                    .replace(' ', '-'))
        .toList();
  }
}
