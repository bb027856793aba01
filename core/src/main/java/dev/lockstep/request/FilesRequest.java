package dev.lockstep.request;

import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_DEFAULT;
import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_NULL;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonUnwrapped;
import dev.lockstep.input.Fields;
import dev.lockstep.input.Refused;
import dev.lockstep.plan.Plans;
import dev.lockstep.schemas.Migrating;
import dev.lockstep.schemas.Migration;
import dev.lockstep.schemas.Options;
import dev.lockstep.schemas.Submit;
import dev.lockstep.submission.Submissions;
import dev.lockstep.submission.SubmitOption;
import dev.lockstep.submission.SubmitOptions;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Files to apply, or newest first with their down parts to undo. Each is chained to the one before.
 *
 * @param group they are one saga
 */
public record FilesRequest(
    List<SentFile> files,
    @JsonInclude(NON_DEFAULT) boolean outOfOrder,
    @JsonInclude(NON_DEFAULT) boolean group,
    @JsonInclude(NON_NULL) @Nullable String history,
    @JsonUnwrapped SubmitOptions options) {

  HistoryName which() {
    return HistoryName.of(options.has(SubmitOption.SHARED), history);
  }

  /**
   * With a hold, the first file waits for an approval, and the others behind it. One without a
   * script has been sent already, and only anchors the chain.
   */
  List<Submit> submits(SubmitOption.Use use, String keyPrefix) {
    boolean undoes = use == SubmitOption.Use.UNDO;
    if (undoes && group) {
      throw Refused.invalid("each file is undone by itself, so an undo takes no group");
    }
    Submit first = options.toSubmit(use, "", "");
    Options later = Options.newBuilder(first.getOptions()).setHold(false).build();
    String stem = (undoes ? "undo " : "") + (which().name().isEmpty() ? "" : which().name() + ":");
    List<Submit> submits = new ArrayList<>();
    Migration before = null;
    for (SentFile file : files) {
      Migration migration = file.migration(keyPrefix);
      if (file.sql() != null) {
        submits.add(
            Submit.newBuilder()
                .setId(Submissions.idOf(stem + file.name()))
                .setSql(file.sql())
                .setOptions(submits.isEmpty() ? first.getOptions() : later)
                .setSteps(file.steps())
                .setMigrating(new Migrating(migration, before, outOfOrder, undoes, List.of()))
                .setUndo(first.getUndo())
                .setToolRows(Stream.ofNullable(file.toolRow()).map(SentRow::row).toList())
                .build());
      } else if (undoes) {
        throw Fields.missing("sql");
      }
      before = migration;
    }
    if (group && submits.size() > 1) {
      return List.of(GroupSubmit.of(submits));
    }
    if (Plans.isTrial(later) && submits.size() != 1) {
      throw Refused.invalid("a canary tries one file at a time, or one group");
    }
    return submits;
  }
}
