package dev.lockstep.backfill;

import dev.lockstep.input.Texts;
import dev.lockstep.ledger.BackfillLedger;
import dev.lockstep.schemas.BackfillStart;
import dev.lockstep.schemas.Cause;
import dev.lockstep.session.RaisedError;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Where a backfill begins, given the unfinished ones of its table. It goes on from its own cursor.
 * Where a second run over some rows could give them other values, and it cannot tell whether that
 * would be one, its comment must say.
 *
 * @param from null for the first key
 * @param replaced the cursors that mean nothing any more once it has begun
 */
record Start(BackfillLedger.@Nullable Cursor from, List<BackfillLedger.Cursor> replaced) {
  /**
   * {@code overwrites} tells whether the statement makes the earlier values of some columns count
   * for nothing. {@code uid} is the saga's.
   */
  static Start of(
      BackfillLedger.Subject subject,
      Predicate<List<String>> overwrites,
      BackfillStart said,
      String uid,
      List<BackfillLedger.Cursor> unfinished)
      throws RaisedError {
    Predicate<BackfillLedger.Cursor> isSame =
        cursor -> cursor.subject().statement().equals(subject.statement());
    List<BackfillLedger.Cursor> related =
        unfinished.stream()
            .filter(
                isSame.or(
                    cursor ->
                        !Collections.disjoint(cursor.subject().sets(), subject.sets())
                            || (said == BackfillStart.CONTINUE
                                && cursor.subject().sets().equals(subject.sets()))))
            .toList();
    // What is loaded into an emptied table while the saga runs is the application's to get right.
    Optional<BackfillLedger.Cursor> own =
        related.stream()
            .filter(
                isSame.and(
                    cursor ->
                        cursor.subject().stamp().equals(subject.stamp())
                            && cursor.subject().key().equals(subject.key())
                            && (cursor.uid().equals(uid)
                                || !cursor.subject().hasOtherFilesThan(subject))))
            .findFirst();
    List<BackfillLedger.Cursor> begun =
        related.stream().filter(cursor -> cursor.met() > 0).toList();
    // Once this saga has moved a cursor, its comment has been obeyed, and says nothing of that one.
    BackfillStart meant =
        said == BackfillStart.RESTART && begun.stream().anyMatch(cursor -> cursor.uid().equals(uid))
            ? BackfillStart.UNSAID
            : said;
    if (own.isPresent() || begun.isEmpty() || meant == BackfillStart.RESTART) {
      return new Start(own.orElse(null), related);
    }
    BackfillLedger.Cursor last = begun.get(0);
    if (meant == BackfillStart.CONTINUE
        && last.subject().key().equals(subject.key())
        && last.subject().isOfTheTableOf(subject)) {
      return new Start(last, related);
    }
    if (meant == BackfillStart.CONTINUE) {
      throw new RaisedError(
          Cause.SCRIPT,
          "55000",
          "the earlier backfill of these rows went by the key of another table or by another key, so this one cannot go on from there",
          "Write \"-- lockstep: batch restart\", with a condition that leaves out the rows that are done.");
    }
    for (BackfillLedger.Cursor cursor : begun) {
      if (!cursor.subject().sets().isEmpty()
          && (isSame.test(cursor) || !overwrites.test(cursor.subject().sets()))) {
        throw new RaisedError(
            Cause.SCRIPT,
            "55000",
            "an unfinished backfill has changed "
                + Texts.count(cursor.rows(), "row")
                + " of this table, up to the key ("
                + Texts.clip(String.join(", ", cursor.last()), 200)
                + "), and since then the "
                + (isSame.test(cursor)
                    ? "table has been rewritten, emptied or altered"
                    : "statement has changed, or this is another")
                + "; Lockstep cannot tell whether those rows are done",
            "To leave them as they are, write \"-- lockstep: batch continue\". To run the statement on them too, write \"-- lockstep: batch restart\". Either takes the place of the unfinished backfill.");
      }
    }
    return new Start(null, related);
  }
}
