package dev.lockstep.harness;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.lockstep.cli.Lockstep;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;
import java.util.stream.Stream;

/** One run of the lockstep command, in this process. */
public record Cli(int exit, String out, String err) {
  private static final ObjectMapper JSON =
      new ObjectMapper()
          .enable(com.fasterxml.jackson.databind.DeserializationFeature.FAIL_ON_TRAILING_TOKENS);

  public static Cli run(String... arguments) {
    StringWriter out = new StringWriter();
    StringWriter err = new StringWriter();
    int exit = Lockstep.run(new PrintWriter(out, true), new PrintWriter(err, true), arguments);
    if (Stream.of(arguments).anyMatch(argument -> argument.matches("--node=.*=.*|--config.*"))) {
      assertThat(out + "" + err)
          .as("advice to someone who has no server")
          .doesNotContainPattern(
              "lockstep (status|wait|list|cancel|approve|backfill (pause|resume)|replay|watch|node (pause|resume|set-url))\\b(?! --help)|the server's --|[Ss]tart the server");
    }
    return new Cli(exit, out.toString(), err.toString());
  }

  public static String[] join(String[] first, String... rest) {
    return Stream.concat(Stream.of(first), Stream.of(rest)).toArray(String[]::new);
  }

  public JsonNode json() {
    return Unchecked.get(() -> JSON.readTree(out));
  }

  /** The text at a JSON pointer. */
  public String at(String pointer) {
    return json().at(pointer).asText();
  }

  public List<String> ofNodes(String field) {
    return json().path("nodes").findValuesAsText(field);
  }

  public Cli assertCommitted() {
    return assertEnded(0, "committed");
  }

  public Cli assertAborted() {
    return assertEnded(1, "aborted");
  }

  public Cli assertAborted(String sqlstate, int line) {
    assertAborted();
    assertThat(at("/error/sqlstate") + " at " + at("/error/line"))
        .as(out)
        .isEqualTo(sqlstate + " at " + line);
    return this;
  }

  /** One message that names the cause, and no stack trace. */
  public Cli assertStopped(int code, String cause) {
    assertThat(exit).as(toString()).isEqualTo(code);
    assertThat(err)
        .containsPattern("(?m)^lockstep: ")
        .containsOnlyOnce("lockstep: ")
        .contains(cause)
        .doesNotContain("Exception", "\tat ");
    return this;
  }

  private Cli assertEnded(int code, String state) {
    assertThat(exit + " " + at("/state")).as(toString()).isEqualTo(code + " " + state);
    return this;
  }
}
