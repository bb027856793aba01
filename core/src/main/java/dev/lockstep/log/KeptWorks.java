package dev.lockstep.log;

import dev.lockstep.input.Limits;
import dev.lockstep.input.Secrets;
import dev.lockstep.schemas.Change;
import dev.lockstep.schemas.Plan;
import dev.lockstep.schemas.Purpose;
import dev.lockstep.schemas.Work;
import java.util.List;
import java.util.Optional;

/** A version's work as the ledgers keep it, by which every member is a copy of the history. */
public final class KeptWorks {
  private KeptWorks() {}

  /** Without what only its own saga needed. Empty for a script with a password. */
  public static Optional<byte[]> encode(Work work) {
    if (Secrets.holdsPassword(work.getSql())) {
      return Optional.empty();
    }
    Plan plan = work.getPlan();
    return Optional.of(
        Codec.WORK.encode(
            new Work(
                work.getId(),
                work.getSql(),
                plan.getUpcoming().isEmpty()
                    ? plan
                    : Plan.newBuilder(plan).setUpcoming(List.of()).build(),
                work.getOptions(),
                work.getLabel(),
                work.getStagedOnline(),
                work.getTenancy(),
                Purpose.COMMIT,
                null,
                null,
                work.getBookkeeping(),
                null,
                List.of())));
  }

  /**
   * A recovered version with its script, if the bytes are that very saga's work. Otherwise it stays
   * without one.
   */
  public static Change restore(Change recovered, byte[] stored) {
    Optional<Work> work;
    try {
      work = Codec.WORK.read(stored, Limits.RECORD_BYTES);
    } catch (NewerRecord e) {
      work = Optional.empty();
    }
    return work.filter(
            found ->
                found.getId().equals(recovered.getWork().getId())
                    && uidOf(found).equals(uidOf(recovered.getWork())))
        .map(
            found ->
                new Change(
                    recovered.getFleetId(),
                    recovered.getVersion(),
                    recovered.getSaga(),
                    recovered.getTime(),
                    found,
                    List.of(),
                    false))
        .orElse(recovered);
  }

  private static String uidOf(Work work) {
    return work.getLabel() == null ? "" : work.getLabel().getUid();
  }
}
