package dev.lockstep.capture;

import dev.lockstep.input.Problem;
import dev.lockstep.output.Output;
import dev.lockstep.scratch.ScratchDatabase;
import dev.lockstep.scratch.ScratchServer;
import dev.lockstep.session.Diagnosis;
import dev.lockstep.sql.Definition;
import dev.lockstep.sql.Name;
import dev.lockstep.sql.Sql;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

/** The course of a capture. */
public final class CaptureFlow {
  private final CaptureRequest request;
  private final CapturedFolder folder;
  private final Output output;
  private final List<String> warnings = new ArrayList<>();
  private final List<String> frameworks = new ArrayList<>();

  /** Reads the folder, so that its faults show before a server is started. */
  public CaptureFlow(CaptureRequest request, Output output) {
    this.request = request;
    this.output = output;
    folder = new CapturedFolder(request.folder());
  }

  public CaptureReport run(ScratchServer server) throws IOException, InterruptedException {
    try (ScratchDatabase scratch = new ScratchDatabase(server)) {
      return run(scratch);
    } catch (SQLException e) {
      throw new Problem("the capture has failed: " + Diagnosis.message(e), e);
    }
  }

  private CaptureReport run(ScratchDatabase scratch)
      throws IOException, InterruptedException, SQLException {
    TargetNames own = new StartingPoint(request, folder, scratch, warnings).make();
    ScratchRun first =
        ScratchRun.of(scratch, request, own, Map.of(), line -> output.progress("| " + line));
    Soundness.require(first, request, folder);
    first.frameworks().forEach(framework -> frameworks.add(framework.title));
    Drafting drafting = new Drafting(first, request);
    List<Draft> drafts = drafting.drafts;
    if (drafts.isEmpty()) {
      return report(CaptureReport.State.NOTHING_NEW, List.of(), List.of());
    }
    DraftProof proof = new DraftProof(scratch, first);
    if (onlyRepeat(drafts) && proof.differences(List.of()).isEmpty()) {
      return report(CaptureReport.State.NOTHING_NEW, List.of(), List.of());
    }
    if (request.check()) {
      return report(CaptureReport.State.PENDING, drafting.files(), List.of());
    }
    warnings.addAll(drafting.warnings);
    drafts.forEach(own::check);
    SharedValues shared =
        new Reruns(first, drafts)
            .judge(
                answers -> {
                  output.progress("Running the command again, to see where its values come from.");
                  return first.again(scratch, request, own, answers);
                });
    drafts.forEach(draft -> new DraftText(draft).checkPlan());
    return write(drafting.files(), proof, shared);
  }

  /**
   * Some commands make sure of something each time. Such statements are new only if they change the
   * scratch database.
   */
  private boolean onlyRepeat(List<Draft> drafts) {
    return drafts.stream()
        .flatMap(draft -> draft.lines.stream())
        .allMatch(
            line ->
                !(line.judgement() instanceof Judgement.Refuse)
                    && line.statement().records().isEmpty()
                    && (!line.isChange()
                        || folder.has(line.statement().text())
                        || isSafeToRepeat(line.statement().sql())));
  }

  private static boolean isSafeToRepeat(Sql sql) {
    return (sql.command() instanceof Definition.CreateTable table && table.ifNotExists())
        || (sql.command() instanceof Definition.Create create && create.ifNotExists());
  }

  private CaptureReport write(List<Draft> drafts, DraftProof proof, SharedValues shared)
      throws SQLException {
    List<Draft> sound = Draft.beforeFault(drafts);
    Optional<String> doubt = sound.isEmpty() ? Optional.empty() : proof.doubt(drafts);
    if (doubt.isPresent()) {
      if (sound.size() == drafts.size()) {
        throw new Problem("nothing was captured, because " + doubt.get());
      }
      warnings.add(
          "the migrations before the refused one were not written either, because " + doubt.get());
      sound = List.of();
    }
    for (int i = 0; i < sound.size(); i++) {
      String name = folder.nameOf(i, sound.get(i));
      String text = proof.text(sound.get(i));
      folder.write(name, text);
      shared.warning(sound.get(i), name, text).ifPresent(warnings::add);
    }
    List<CaptureReport.Refusal> refused = new ArrayList<>();
    for (Draft draft : drafts) {
      Draft.Line fault = draft.fault().orElse(null);
      if (fault != null && fault.judgement() instanceof Judgement.Refuse refusal) {
        // What runs after every migrate would run again after a file that was written by hand.
        boolean isNext = draft.equals(drafts.get(sound.size())) && !draft.isAfterwards();
        refused.add(
            new CaptureReport.Refusal(
                draft.title(),
                draft.isAfterwards(),
                refusal.reason(),
                DraftText.excerpt(fault.statement()),
                refusal.tables().stream().map(Name::last).toList(),
                isNext ? folder.root.resolve(folder.nameOf(sound.size(), draft)).toString() : null,
                isNext ? new DraftText(draft).forEditing() : null));
      }
    }
    return report(
        refused.isEmpty() ? CaptureReport.State.CAPTURED : CaptureReport.State.REFUSED,
        sound,
        refused);
  }

  private CaptureReport report(
      CaptureReport.State state, List<Draft> drafts, List<CaptureReport.Refusal> refused) {
    List<String> files =
        IntStream.range(0, drafts.size()).mapToObj(i -> folder.nameOf(i, drafts.get(i))).toList();
    return new CaptureReport(state, folder.root.toString(), frameworks, files, refused, warnings);
  }
}
