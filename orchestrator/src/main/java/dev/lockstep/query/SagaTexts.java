package dev.lockstep.query;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.lockstep.input.Secrets;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.Outline;
import dev.lockstep.schemas.Planned;
import dev.lockstep.schemas.SagaAccepted;
import dev.lockstep.schemas.SagaRecovered;
import dev.lockstep.state.Facts;
import java.util.Locale;

/** What a search looks through: each saga's id, and its script with the passwords masked. */
final class SagaTexts {
  private final DiskStore store;
  private final String fleet;

  SagaTexts(DiskStore store, String fleet) {
    this.store = store;
    this.fleet = fleet;
  }

  /** A chain's script is kept once, with its last step. */
  void note(Entry entry) {
    for (SagaAccepted accepted : Facts.of(entry, SagaAccepted.class)) {
      Outline outline = accepted.getOutline();
      put(
          outline,
          outline.getStep() == outline.getSteps() && entry.getInput() instanceof Planned planned
              ? Secrets.mask(planned.getSubmit().getSql())
              : "");
    }
    Facts.of(entry, SagaRecovered.class).forEach(recovered -> put(recovered.getOutline(), ""));
  }

  /** In lower case. */
  String of(long saga) {
    return new String(requireNonNullElse(store.get(key(saga)), new byte[0]), UTF_8);
  }

  private void put(Outline outline, String script) {
    store.put(
        key(outline.getNumber()),
        (outline.getId() + "\n" + script).toLowerCase(Locale.ROOT).getBytes(UTF_8));
  }

  private String key(long saga) {
    return "text/" + fleet + "/" + saga;
  }
}
