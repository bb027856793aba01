package dev.lockstep.command.migrate;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.client.Client;
import dev.lockstep.client.SagaText;
import dev.lockstep.input.Problem;
import dev.lockstep.input.Texts;
import dev.lockstep.migrate.Agenda;
import dev.lockstep.migrate.Rehearsal;
import dev.lockstep.migrate.Script;
import dev.lockstep.migrate.State;
import dev.lockstep.sql.Lexer;
import dev.lockstep.terminal.Exit;
import dev.lockstep.tools.MigrationFile;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** {@code migrate --dry-run}: the pending files as one dry run, which leaves the history alone. */
final class MigrateRehearsal {
  /**
   * A new enum value, and a table with deferred checks, both wait for a commit that the real run
   * would have.
   */
  private static final Set<String> NEEDS_A_COMMIT = Set.of("55P04", "55006");

  private final Client client;
  private final MigrateReport report;
  private final ObjectNode flags;
  private final @Nullable Duration timeout;

  MigrateRehearsal(
      Client client, MigrateReport report, ObjectNode flags, @Nullable Duration timeout) {
    this.client = client;
    this.report = report;
    this.flags = flags;
    this.timeout = timeout;
  }

  int run(Agenda agenda, List<Script> due) throws InterruptedException {
    List<Agenda.Line> queued = agenda.inState(State.QUEUED);
    if (!queued.isEmpty() && !flags.path("urgent").asBoolean()) {
      throw new Problem(
          queued.get(0).name()
              + " is queued already; wait for it or cancel it, and then rehearse the rest");
    }
    Rehearsal rehearsal = Rehearsal.of(due);
    if (rehearsal.scripts().isEmpty() && !due.isEmpty()) {
      throw new Problem(
          due.get(0).file().name() + " is next, and cannot be rehearsed: " + rehearsal.obstacle());
    }
    while (Lexer.statements(rehearsal.source().sql()).findAny().isPresent()) {
      String id = "dry-run-" + UUID.randomUUID();
      client.submit(id, flags.deepCopy().put("sql", rehearsal.source().sql()).put("dryRun", true));
      JsonNode saga = client.follow(id, timeout, progress -> {});
      Optional<Rehearsal> shorter =
          NEEDS_A_COMMIT.contains(saga.at("/error/sqlstate").asText())
              ? rehearsal.before(
                  saga.at("/error/line").asInt(),
                  "it needs the files before it committed: " + saga.at("/error/message").asText())
              : Optional.empty();
      if (shorter.isEmpty()) {
        return end(agenda, due, rehearsal, saga);
      }
      rehearsal = shorter.get();
    }
    return end(agenda, due, rehearsal, null);
  }

  /** There is no saga if the files hold no statement. */
  private int end(Agenda agenda, List<Script> due, Rehearsal rehearsal, @Nullable JsonNode saga) {
    int count = rehearsal.scripts().size();
    ArrayNode rehearsed = report.fields.putArray("rehearsed");
    ArrayNode rest = report.fields.putArray("notRehearsed");
    IntStream.range(0, due.size())
        .forEach(i -> (i < count ? rehearsed : rest).add(due.get(i).file().name()));
    String stop =
        count < due.size()
            ? due.get(count).file().name()
            : agenda.obstacle().map(MigrationFile::name).orElse(null);
    String why = count < due.size() ? rehearsal.obstacle() : "it is not SQL";
    report.fields.put("stoppedAt", stop).put("why", stop == null ? null : why);
    String stopped = stop == null ? "" : " It stopped before " + stop + ": " + why + ".";
    String text = "";
    if (saga != null) {
      rehearsal.source().relocate(saga.path("error"));
      saga.path("nodes").forEach(node -> rehearsal.source().relocate(node.at("/rehearsal/error")));
      report.fields.put("id", saga.path("id").asText()).set("saga", saga);
      text = SagaText.describe(saga) + "\n";
      if (!Client.hasEnded(saga)) {
        return report.finish(
            "running",
            text + "The dry run goes on; the id to ask about is " + saga.path("id").asText() + ".",
            Exit.NO_ANSWER);
      }
      if (saga.hasNonNull("error")) {
        report.fields.set("error", saga.path("error"));
        return report.finish(
            "failed",
            text
                + "The dry run failed"
                + (saga.path("error").has("file") ? " in " + saga.at("/error/file").asText() : "")
                + ", and nothing was applied.",
            Exit.FAILED);
      }
    }
    return due.isEmpty() && stop == null
        ? report.finish("up-to-date", "Nothing to rehearse: no file is pending.", Exit.DONE)
        : report.finish(
            "rehearsed",
            text
                + "Rehearsed "
                + count
                + " of "
                + Texts.count(due.size(), "pending file")
                + ", and applied nothing."
                + stopped
                + report.deferred(),
            Exit.DONE);
  }
}
