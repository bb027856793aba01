package dev.lockstep.capture;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.connection.Db;
import dev.lockstep.framework.Framework;
import dev.lockstep.framework.Frameworks;
import dev.lockstep.framework.Observed;
import dev.lockstep.scratch.ScratchDatabase;
import dev.lockstep.scratch.UserCommand;
import dev.lockstep.sql.ClientSql;
import dev.lockstep.sql.Sql;
import dev.lockstep.wire.Sent;
import java.io.IOException;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * One run of the command on the scratch database.
 *
 * @param flaw why the statements are not all that it has done, or empty
 * @param mayUseSchemaName whether it has been told its schema's name, and could run under another
 */
record ScratchRun(
    int exit,
    String flaw,
    List<String> printed,
    List<Observed> statements,
    List<Framework> frameworks,
    KnownNames names,
    List<String> searchPath,
    boolean mayUseSchemaName) {
  private static final String OTHER_SCHEMA = "lockstep_other_schema";

  private static final String IN_FUNCTIONS =
      "SELECT FROM pg_catalog.pg_proc WHERE oid >= 16384 AND pg_catalog.strpos(pg_catalog.concat(prosrc, proconfig), ?) > 0";

  /** The same command, on the scratch database as it was before this run. */
  ScratchRun again(
      ScratchDatabase scratch, CaptureRequest request, TargetNames own, Answers answers)
      throws IOException, InterruptedException, SQLException {
    scratch.reset();
    if (answers.otherIds()) {
      scratch.shiftSequences();
    }
    if (answers.otherSchema()) {
      scratch.renameSchema(searchPath.get(0), OTHER_SCHEMA);
    }
    return of(scratch, request, own, answers.otherCounts(), line -> {});
  }

  static ScratchRun of(
      ScratchDatabase scratch,
      CaptureRequest request,
      TargetNames own,
      Map<Integer, Long> otherCounts,
      Consumer<String> listener)
      throws IOException, InterruptedException, SQLException {
    UserCommand.Ended ended = request.command().run(scratch.server, otherCounts, listener);
    // Rails has it write the schema into a file.
    List<Sent> all =
        ended.recording().statements().stream()
            .filter(sent -> !"pg_dump".equals(sent.session.settings().get("application_name")))
            .toList();
    try (Db db = scratch.connect()) {
      Literals literals = new Literals(all, db);
      List<Observed> statements = all.stream().map(sent -> observe(sent, literals, own)).toList();
      List<Framework> frameworks = Frameworks.in(db, request.historyTable());
      for (Framework framework : frameworks) {
        statements = framework.adapt(statements, db);
      }
      List<String> path = db.texts("SELECT pg_catalog.unnest(pg_catalog.current_schemas(false))");
      return new ScratchRun(
          ended.exit(),
          ended.recording().flaw().orElse(""),
          ended.lines(),
          statements,
          frameworks,
          new KnownNames(db),
          path,
          !path.isEmpty()
              && onlyAsksFor(path.get(0), all)
              && !db.exists(IN_FUNCTIONS, path.get(0)));
    }
  }

  /**
   * A command that spells the name itself may have it from its settings, and would fail under
   * another.
   */
  private static boolean onlyAsksFor(String schema, List<Sent> all) {
    Stream<String> spelled =
        all.stream()
            .flatMap(
                sent ->
                    Stream.concat(
                        Stream.of(sent.sql.text(), sent.session.settings().toString()),
                        sent.parameters().stream()
                            .flatMap(value -> Stream.ofNullable(value.bytes()))
                            .map(bytes -> new String(bytes, UTF_8))));
    return all.stream()
            .flatMap(sent -> sent.values().stream())
            .anyMatch(value -> TargetNames.mentions(value, schema))
        && spelled.noneMatch(text -> TargetNames.mentions(text, schema));
  }

  private static Observed observe(Sent sent, Literals literals, TargetNames own) {
    Optional<List<String>> values = literals.of(sent);
    boolean failed = sent.fate() == Sent.Fate.FAILED;
    Sql sql = failed ? sent.sql : ClientSql.withParameters(sent.sql, values.orElse(List.of()));
    Observed observed = new Observed(sent, own.unqualified(sql));
    if (own.isMadeBy(sql)) {
      return observed.as(Observed.Part.LEFT_OUT);
    }

    if (!sent.session.database().equals(ScratchDatabase.NAME) && observed.changes()) {
      return observed.as(
          Observed.Part.OBSTACLE, "it changes another database than the one that it was given");
    }
    Optional<String> obstacle =
        values.isEmpty()
            ? Optional.of("it has a binary parameter of a type that Lockstep cannot read")
            : sent.obstacle();
    return obstacle
        .filter(reason -> !failed)
        .map(reason -> observed.as(Observed.Part.OBSTACLE, reason))
        .orElse(observed);
  }

  /** Whether the command has used a history table, and not only found one there. */
  boolean usesFramework() {
    return statements.stream()
        .anyMatch(
            each ->
                frameworks.stream()
                    .anyMatch(framework -> each.touchesOnly(List.of(framework.table))));
  }
}
