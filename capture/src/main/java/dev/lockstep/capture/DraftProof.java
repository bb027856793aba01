package dev.lockstep.capture;

import dev.lockstep.connection.Db;
import dev.lockstep.framework.Assertion;
import dev.lockstep.input.Texts;
import dev.lockstep.scratch.Contents;
import dev.lockstep.scratch.ScratchDatabase;
import dev.lockstep.scratch.ScriptPlayer;
import dev.lockstep.sql.Name;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Runs the drafts on the scratch database as it was before the command, to prove that they do what
 * the command did.
 */
final class DraftProof {
  private static final String DIGEST =
      "(SELECT md5(string_agg(seen::text, E'\\n' ORDER BY seen::text COLLATE \"C\")) FROM (%s) seen)";

  private final ScratchDatabase scratch;
  private final Set<String> notReproduced;
  private final IdentityHashMap<Judgement.Assert, String> digests = new IdentityHashMap<>();

  private final Contents expected;

  /** Whether the command has drawn ids for rows that it has rolled back. */
  private final boolean idsDiffer;

  /** The scratch database must be as the run has left it. */
  DraftProof(ScratchDatabase scratch, ScratchRun run) throws SQLException {
    this.scratch = scratch;
    notReproduced =
        run.frameworks().stream()
            .flatMap(framework -> framework.notReproduced().stream())
            .collect(Collectors.toSet());
    idsDiffer =
        run.statements().stream()
            .anyMatch(each -> !each.isCommitted() && each.sql().effects().runsCode());
    try (Db db = scratch.connect()) {
      expected = Contents.read(db, notReproduced);
    }
  }

  /**
   * Why the drafts are not shown to make what the command has made. The refused ones run too, since
   * only the last state is known.
   */
  Optional<String> doubt(List<Draft> drafts) throws SQLException {
    try {
      measure(drafts);
      return Optional.of(differences(drafts))
          .filter(differences -> !differences.isEmpty())
          .map(
              differences ->
                  "the files would not make what the command has made. They differ in "
                      + Texts.names(differences));
    } catch (ScriptPlayer.Failed e) {
      return Optional.of("the file of " + e.getMessage());
    }
  }

  /**
   * Learns what each query gives that is to be asserted. The file gets a digest, and so none of the
   * rows.
   */
  private void measure(List<Draft> drafts) throws SQLException {
    if (drafts.stream()
        .flatMap(draft -> draft.lines.stream())
        .noneMatch(line -> line.judgement() instanceof Judgement.Assert)) {
      return;
    }
    scratch.reset();
    for (Draft draft : drafts) {
      List<Judgement.Assert> reads = new ArrayList<>();
      String script =
          new DraftText(draft)
              .asFile(
                  read -> {
                    reads.add(read);
                    return "SELECT pg_catalog.set_config('capture.seen_%d', coalesce(%s, ''), false);"
                        .formatted(reads.size(), DIGEST.formatted(read.query()));
                  });
      try (Db db = scratch.connect()) {
        ScriptPlayer.play(db, draft.title(), script, isMarked(script), sql -> true);
        for (int i = 0; i < reads.size(); i++) {
          digests.put(
              reads.get(i),
              db.texts("SELECT pg_catalog.current_setting(?)", "capture.seen_" + (i + 1)).get(0));
        }
      }
    }
  }

  String text(Draft draft) {
    return new DraftText(draft).asFile(this::assertion);
  }

  private String assertion(Judgement.Assert read) {
    String digest = digests.getOrDefault(read, "");
    String tables = Texts.names(read.tables().stream().map(Name::toString).toList());
    return "-- The migration has read these rows, so each target must have the same.\n"
        + Assertion.failingIf(
            Map.of(
                digest.isEmpty()
                    ? "EXISTS (" + read.query() + ")"
                    : DIGEST.formatted(read.query()) + "\n      IS DISTINCT FROM '" + digest + "'",
                "the rows of "
                    + tables
                    + " are not those that this migration read when it was captured"));
  }

  /** What the drafts make otherwise than the command has. */
  List<String> differences(List<Draft> drafts) throws SQLException {
    Contents made = play(drafts);
    List<String> differences = expected.differences(made, made, idsDiffer);
    return differences.isEmpty()
        ? differences
        : expected.differences(made, play(drafts), idsDiffer);
  }

  private Contents play(List<Draft> drafts) throws SQLException {
    scratch.reset();
    try (Db db = scratch.connect()) {
      for (Draft draft : drafts) {
        String script = text(draft);
        ScriptPlayer.play(db, draft.title(), script, isMarked(script));
      }
      return Contents.read(db, notReproduced);
    }
  }

  private static boolean isMarked(String script) {
    return script.startsWith(DraftText.NO_TRANSACTION);
  }
}
