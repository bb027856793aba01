package dev.lockstep.request;

import dev.lockstep.document.SagaReport;
import dev.lockstep.input.Limits;
import dev.lockstep.input.Refused;
import dev.lockstep.input.Texts;
import dev.lockstep.schemas.Objection;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.Submit;
import dev.lockstep.submission.SubmitOption;
import dev.lockstep.submission.SubmitOptions;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A backfill that has aborted goes on as a new saga, with its own script and options. */
public final class StoppedBackfills {
  private static final Pattern ATTEMPT = Pattern.compile("(?s)(.*)@(\\d{1,6})");
  private static final int PAGE = 1000;

  private StoppedBackfills() {}

  /** A migration comes again from its folder instead. */
  public static boolean needsNewSaga(SagaReport saga) {
    return saga.state() == Phase.ABORTED
        && saga.backfill() == SagaReport.Backfill.STOPPED
        && saga.migration() == null;
  }

  /** Asked twice, it gives the same saga. */
  public static SagaReport resume(DirectApi api, SagaReport aborted, Submit sent) {
    if (!api.isResumed(aborted.id())) {
      requireNoLaterBackfill(api, aborted.id());
    }
    return api.submit(
        new SubmitRequest(
            nextAttempt(sent.getId()),
            sent.getSql(),
            SubmitOptions.of(sent)
                .with(SubmitOption.AT, null)
                .with(SubmitOption.RESUME, sent.getId())));
  }

  private static String nextAttempt(String id) {
    Matcher attempt = ATTEMPT.matcher(id);
    return attempt.matches()
        ? attempt.group(1) + "@" + (Integer.parseInt(attempt.group(2)) + 1)
        : Texts.clip(id, Limits.ID_LENGTH - 10) + "@2";
  }

  /** That one may have finished this one's work, and taken its cursor along. */
  private static void requireNoLaterBackfill(FleetApi api, String id) {
    for (long offset = 0; ; offset += PAGE) {
      List<SagaReport> newer =
          api.sagas(new SagaQuery(null, null, false, null, offset, PAGE)).sagas().stream()
              .takeWhile(each -> !each.id().equals(id))
              .toList();
      for (SagaReport later : newer) {
        if (later.backfill() != null
            && later.state() != Phase.ABORTED
            && later.state() != Phase.REHEARSED) {
          throw new Refused(
              Objection.CONFLICT,
              "saga "
                  + later.id()
                  + " has come since with a backfill, which may have done this one's work; if it has not, submit the script again");
        }
      }
      if (newer.size() < PAGE) {
        return;
      }
    }
  }
}
