package dev.lockstep.request;

import static java.util.Objects.requireNonNull;

import dev.lockstep.input.Refused;
import dev.lockstep.plan.Groups;
import dev.lockstep.plan.Planner;
import dev.lockstep.schemas.GroupedFile;
import dev.lockstep.schemas.Migrating;
import dev.lockstep.schemas.Migration;
import dev.lockstep.schemas.Submit;
import dev.lockstep.submission.Submissions;
import java.util.List;
import java.util.stream.IntStream;

/** Makes one submit of the submits of several files. */
final class GroupSubmit {
  private GroupSubmit() {}

  static Submit of(List<Submit> files) {
    Submit first = files.get(0);
    boolean online = first.getOptions().getOnline();
    for (Submit file : files) {
      try {
        // What one file leaves open, such as a BEGIN or a quote, the next might close.
        Planner.planMigration(file.getSql(), false, online);
      } catch (Refused refused) {
        throw new Refused(
            refused.refusal().getObjection(),
            refused.refusal().getLine(),
            file.getId() + ": " + refused.refusal().getMessage());
      }
    }
    List<String> scripts = files.stream().map(Submit::getSql).toList();
    Groups.obstacle(scripts, online)
        .ifPresent(
            why -> {
              throw Refused.invalid(
                  "these files cannot share a transaction, because of one of them: " + why);
            });
    Groups.Joined joined = Groups.join(scripts);
    List<GroupedFile> group =
        IntStream.range(0, files.size())
            .mapToObj(
                i ->
                    new GroupedFile(
                        requireNonNull(files.get(i).getMigrating()).getMigration(),
                        joined.lines().get(i)))
            .toList();
    Migration last = group.get(group.size() - 1).getMigration();
    return Submit.newBuilder(first)
        .setId(first.getId() + ".." + Submissions.idOf(last.getName()))
        .setSql(joined.sql())
        .setSteps(false)
        .setMigrating(
            Migrating.newBuilder(requireNonNull(first.getMigrating()))
                .setMigration(last)
                .setGroup(group)
                .build())
        .setToolRows(files.stream().flatMap(file -> file.getToolRows().stream()).toList())
        .build();
  }
}
