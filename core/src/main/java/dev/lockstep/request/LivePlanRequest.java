package dev.lockstep.request;

import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_DEFAULT;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import dev.lockstep.engine.Engine;
import dev.lockstep.fleet.TenantScripts;
import dev.lockstep.input.Heap;
import dev.lockstep.input.Refused;
import dev.lockstep.input.Texts;
import dev.lockstep.log.Codec;
import dev.lockstep.probe.LivePlans;
import dev.lockstep.schemas.Label;
import dev.lockstep.schemas.Migrating;
import dev.lockstep.schemas.Migration;
import dev.lockstep.schemas.Objection;
import dev.lockstep.schemas.Planned;
import dev.lockstep.schemas.Submit;
import dev.lockstep.schemas.Tenancy;
import dev.lockstep.schemas.Work;
import dev.lockstep.sql.Lexer;
import dev.lockstep.sql.Passwords;
import dev.lockstep.submission.Submissions;
import dev.lockstep.submission.SubmitOptions;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** Scripts in the order in which they would run, with the options that bear on how. */
public record LivePlanRequest(
    @JsonProperty(required = true) List<Script> scripts,
    boolean online,
    boolean shared,
    @JsonInclude(NON_DEFAULT) int tenantBatch) {
  /** With {@code migration} it is a file of a folder, and may be empty. */
  public record Script(
      @JsonProperty(required = true) String name,
      @JsonProperty(required = true) String sql,
      boolean steps,
      boolean migration) {}

  /** Refuses what a submit would. */
  List<LivePlans.Script> planned(Engine engine) {
    List<LivePlans.Script> all =
        scripts.stream()
            .map(script -> new LivePlans.Script(script.name(), steps(engine, script)))
            .toList();
    int room = engine.log().recordBytes() / 2;
    if (all.stream()
            .flatMap(script -> script.steps().stream())
            .mapToLong(work -> Codec.WORK.encode(work).length)
            .sum()
        > room) {
      throw new Refused(
          Objection.TOO_LARGE,
          "with their plans the scripts are larger than the "
              + Texts.bytes(room)
              + " that the nodes can be asked about at once; plan fewer files, with --target");
    }
    return all;
  }

  private List<Work> steps(Engine engine, Script script) {
    Submit submit =
        SubmitOptions.submit(
            "plan",
            withoutPasswords(Heap.require(script.sql())),
            SubmitOptions.defaults()
                .setOnline(online)
                .setShared(shared)
                .setTenantBatch(tenantBatch)
                .build());
    submit.setSteps(script.steps());
    Migration file = script.migration() ? new Migration("plan", "", "", "") : null;
    submit.setMigrating(file == null ? null : Migrating.newBuilder().setMigration(file).build());
    Planned planned = Submissions.plan(submit);
    engine
        .query(fleet -> TenantScripts.objection(fleet, planned))
        .ifPresent(
            unfit -> {
              throw new Refused(
                  unfit.getObjection(), unfit.getLine(), script.name() + ": " + unfit.getMessage());
            });
    Optional<Tenancy> tenancy =
        engine.query(
            fleet ->
                Optional.ofNullable(fleet.tenancy())
                    .filter(
                        any ->
                            TenantScripts.runsInTenants(fleet, planned.getSubmit().getOptions())));
    return IntStream.rangeClosed(1, planned.getPlans().size())
        .mapToObj(
            step ->
                Work.newBuilder(Submissions.work(planned, "plan", step))
                    .setLabel(
                        new Label(
                            "",
                            "",
                            "",
                            step,
                            planned.getPlans().size(),
                            file,
                            tenancy.isPresent(),
                            false,
                            false,
                            false,
                            List.of(),
                            false))
                    .setTenancy(tenancy.orElse(null))
                    .build())
        .toList();
  }

  /**
   * A script that is only planned may never be submitted, so a plain password of its stays out of
   * the log.
   */
  private static String withoutPasswords(String script) {
    StringBuilder sql = new StringBuilder(script);
    Lexer.statements(script)
        .filter(Passwords::hasPlain)
        .forEach(
            statement ->
                sql.replace(
                    statement.start(),
                    statement.end(),
                    "SELECT"
                        + " "
                            .repeat(
                                statement.text().length()
                                    - "SELECT".length()
                                    - Texts.lineBreaks(statement.text()))
                        + "\n".repeat(Texts.lineBreaks(statement.text()))));
    return sql.toString();
  }
}
