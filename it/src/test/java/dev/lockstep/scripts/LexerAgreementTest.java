package dev.lockstep.scripts;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.lockstep.embedded.Programs;
import dev.lockstep.harness.Needs;
import dev.lockstep.harness.ScriptFiles;
import dev.lockstep.plan.Lexer;
import dev.lockstep.plan.Sql;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The lexer against PostgreSQL's own parser, as the npm package libpg-query builds it. */
@Tag("postgres")
class LexerAgreementTest {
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

  private static void assertAgrees(Path folder, int atLeast) throws Exception {
    Needs.that(
        Programs.run(List.of("node", "-e", "require('libpg-query')")).succeeded(),
        "Node with libpg-query on NODE_PATH");
    List<String> command =
        new ArrayList<>(
            List.of(
                "node", Path.of("src/test/resources/statements.js").toAbsolutePath().toString()));
    try (Stream<Path> files = Files.walk(folder.toAbsolutePath())) {
      files.map(Path::toString).filter(file -> file.endsWith(".sql")).forEach(command::add);
    }
    JsonNode parsed = new ObjectMapper().readTree(Programs.run(command).output());
    int files = 0;
    int total = 0;
    for (Map.Entry<String, JsonNode> file : parsed.properties()) {
      if (file.getValue().isNull()) {
        continue;
      }
      List<Sql> statements = lex(Files.readString(Path.of(file.getKey())));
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
      }
      files++;
      total += statements.size();
    }
    System.out.printf(
        "The lexer agrees on %d statements in %d of the %d files under %s%n",
        total, files, parsed.size(), folder);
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
