package dev.lockstep.engine;

import static java.util.Objects.requireNonNull;

import dev.lockstep.input.Heap;
import dev.lockstep.input.Limits;
import dev.lockstep.input.Refused;
import dev.lockstep.input.Texts;
import dev.lockstep.log.Codec;
import dev.lockstep.log.NewerRecord;
import dev.lockstep.round.Rules;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.Intent;
import dev.lockstep.schemas.Objection;
import dev.lockstep.schemas.Refusal;
import dev.lockstep.schemas.Source;
import dev.lockstep.schemas.Submit;
import dev.lockstep.state.FleetView;
import dev.lockstep.submission.RecordRoom;
import dev.lockstep.submission.Submissions;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Turns a record into the input that the journal holds. It throws only for an outcome of a newer
 * Lockstep's.
 */
public final class Inputs {
  private static final int TOKEN_LENGTH = 100;

  /** An input, and the token by which its sender finds the answer. */
  public record Input(Object value, String token, String sender, String user) {
    public Input(Object value) {
      this(value, "", "", "");
    }

    /** Without its facts. A fleet's time never goes back. */
    public Entry entry(
        FleetView fleet, String fleetId, Source source, int partition, long offset, long now) {
      return Entry.newBuilder()
          .setFleetId(fleet.exists() ? fleet.id() : fleetId)
          .setSource(source)
          .setPartition(partition)
          .setOffset(offset)
          .setTime(fleet.exists() ? Math.max(now, fleet.time()) : now)
          .setToken(token)
          .setInput(value)
          .setFacts(List.of())
          .setSender(sender)
          .setRules(Rules.VERSION)
          .setUser(user)
          .build();
    }

    private Input(Object value, Intent intent) {
      this(
          value,
          intent.getToken(),
          Texts.clip(intent.getSender(), Limits.ID_LENGTH),
          Texts.clip(intent.getUser(), Limits.ID_LENGTH));
    }
  }

  private Inputs() {}

  public static Input read(Source source, byte @Nullable [] bytes, int recordBytes) {
    if (source == Source.OUTCOMES) {
      return new Input(
          Codec.readOutcome(bytes)
              .map(Object.class::cast)
              .orElseGet(() -> unreadable("an outcome", bytes)));
    }
    Intent intent;
    try {
      intent = Codec.INTENT.read(bytes, Limits.RECORD_BYTES).orElse(null);
    } catch (NewerRecord e) {
      return new Input(
          new Refusal(
              Objection.INVALID,
              "the intent's schema is not one that this release knows",
              null,
              List.of()));
    }
    if (intent == null || intent.getToken().length() > TOKEN_LENGTH) {
      return new Input(unreadable("an intent", bytes));
    }

    if (!(intent.getRequest() instanceof Submit submit)) {
      return new Input(
          requireNonNull(bytes).length > Math.min(Limits.SMALL_RECORD_BYTES, recordBytes / 3)
              ? unreadable("an intent", bytes)
              : intent.getRequest(),
          intent);
    }
    Optional<String> tooLarge = Heap.objection(submit.getSql());
    if (tooLarge.isPresent()) {
      return new Input(new Refusal(Objection.TOO_LARGE, tooLarge.get(), null, List.of()), intent);
    }
    try {
      return new Input(RecordRoom.require(Submissions.plan(submit), recordBytes), intent);
    } catch (Refused refused) {
      return new Input(refused.refusal(), intent);
    }
  }

  public static Refusal misplaced() {
    return new Refusal(
        Objection.INVALID,
        "the record's key is not the name of a fleet that belongs in this partition",
        null,
        List.of());
  }

  private static Refusal unreadable(String expected, byte @Nullable [] bytes) {
    return new Refusal(
        Objection.INVALID,
        "a record of "
            + (bytes == null ? 0 : bytes.length)
            + " bytes is too large or cannot be read as "
            + expected,
        null,
        List.of());
  }
}
