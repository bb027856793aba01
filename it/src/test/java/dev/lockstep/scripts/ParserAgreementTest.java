package dev.lockstep.scripts;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.lockstep.embedded.Programs;
import dev.lockstep.harness.Needs;
import dev.lockstep.harness.ScriptFiles;
import dev.lockstep.input.Texts;
import dev.lockstep.sql.Command;
import dev.lockstep.sql.Lexer;
import dev.lockstep.sql.SessionCommand;
import dev.lockstep.sql.Sql;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;

/** The lexer against PostgreSQL's own parser, as the npm package libpg-query builds it. */
@Tag("postgres")
class ParserAgreementTest {
  /** What CREATE EXTENSION would replace. */
  private static final Pattern PLACEHOLDER = Pattern.compile("@[\\w:]+@");

  @Test
  void agreesOnTheCases() throws Exception {
    assertAgrees(ScriptFiles.ofCase("setup").getParent(), 8);
  }

  @Test
  void agreesOnTheSamples() throws Exception {
    assertAgrees(Needs.sample("pagila").getParent(), 3);
  }

  @Test
  void agreesOnTheFilesThatPostgresInstalls() throws Exception {
    assertAgrees(
        Path.of(Programs.run(List.of(Needs.program("pg_config"), "--sharedir")).output().strip()),
        100);
  }

  @Test
  void agreesOnEveryFormThatIsEasilyMisread() throws Exception {
    assertAgrees(Path.of("src/test/resources/forms"), 1);
  }

  /** For folders that cannot be in this repository, such as other projects' migrations. */
  @Test
  @EnabledIfSystemProperty(named = "lockstep.corpus", matches = ".+")
  void agreesOnACorpus() throws Exception {
    assertAgrees(Path.of(System.getProperty("lockstep.corpus")), 1);
  }

  /** Empty if they agree. */
  private static Optional<String> difference(Sql sql, JsonNode theirs) {
    Command command = sql.command();
    Set<String> ours = StatementFacts.of(command);
    if (theirs.isNull()) {
      return ours.contains("Unknown") ? Optional.of("unknown") : Optional.empty();
    }
    Set<String> expected =
        theirs.valueStream().map(JsonNode::asText).collect(Collectors.toCollection(TreeSet::new));
    if (command instanceof SessionCommand.Setting
        && expected.stream().allMatch(fact -> fact.endsWith("set_config"))) {
      return Optional.empty();
    }
    ours.removeIf(fact -> fact.startsWith("+") && !expected.contains(fact));
    Set<String> common = ours.stream().filter(expected::contains).collect(Collectors.toSet());
    ours.removeAll(common);
    expected.removeAll(common);
    return ours.isEmpty() && expected.isEmpty()
        ? Optional.empty()
        : Optional.of(ours + " for " + expected);
  }

  private static void assertAgrees(Path folder, int atLeast) throws Exception {
    Needs.that(
        Programs.run(List.of("node", "-e", "require('libpg-query')")).succeeded(),
        "Node with libpg-query on NODE_PATH");
    List<String> command =
        new ArrayList<>(
            List.of(
                "node", Path.of("src/test/resources/statements.js").toAbsolutePath().toString()));
    try (Stream<Path> files = Files.walk(folder.toAbsolutePath())) {
      files
          .filter(Files::isRegularFile)
          .map(Path::toString)
          .filter(file -> file.endsWith(".sql"))
          .forEach(command::add);
    }
    JsonNode parsed = new ObjectMapper().readTree(Programs.run(command).output());
    List<String> differences = new ArrayList<>();
    int files = 0;
    int total = 0;
    for (Map.Entry<String, JsonNode> file : parsed.properties()) {
      if (file.getValue().isNull()) {
        continue;
      }
      List<Sql> statements =
          lex(
              PLACEHOLDER
                  .matcher(Files.readString(Path.of(file.getKey())))
                  .replaceAll(found -> "x".repeat(found.group().length())));
      assertThat(statements).as(file.getKey()).hasSize(file.getValue().size());
      for (int i = 0; i < statements.size(); i++) {
        JsonNode bounds = file.getValue().get(i);
        assertThat(
                List.of(
                    bounds.get(0).asInt(),
                    statements.get(i).start(),
                    statements.get(i).end(),
                    bounds.get(1).asInt()))
            .as("%s, line %d", file.getKey(), statements.get(i).line())
            .isSorted();
        Sql sql = statements.get(i);
        difference(sql, bounds.get(2))
            .ifPresent(
                found ->
                    differences.add(
                        found
                            + " in "
                            + Texts.clip(sql.text().replaceAll("\\s+", " "), 200)
                            + "\n"));
      }
      files++;
      total += statements.size();
    }
    System.out.printf(
        "Compared %d statements in %d of the %d files under %s%n",
        total, files, parsed.size(), folder);
    assertThat(differences).isEmpty();
    assertThat(files).isGreaterThanOrEqualTo(atLeast);
  }

  private static List<Sql> lex(String script) {
    return Stream.generate(new Lexer(script)::next)
        .takeWhile(Objects::nonNull)
        .filter(Sql.class::isInstance)
        .map(Sql.class::cast)
        .toList();
  }
}
