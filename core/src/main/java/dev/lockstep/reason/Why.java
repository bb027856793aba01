package dev.lockstep.reason;

import static java.util.Objects.requireNonNull;

import dev.lockstep.input.Texts;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Objection;
import dev.lockstep.schemas.Reason;
import dev.lockstep.schemas.Refusal;
import dev.lockstep.schemas.WarningRaised;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A reason with those behind it. It is put into words as it becomes part of a fact, for the people
 * who read that.
 */
public record Why(List<Reason> reasons) {
  /** They say why a saga has stopped at a failure, and nothing of the failure. */
  private static final Set<String> ONLY_HINTS =
      Stream.of(Code.GAVE_UP, Code.TOO_MANY_FAILED, Code.ALL_FAILED, Code.NEVER_LEFT_OUT)
          .map(Texts::word)
          .collect(Collectors.toSet());

  /** What a record gives as its reasons, or else its words. */
  public static Why of(List<Reason> reasons, @Nullable String words) {
    return reasons.isEmpty() || !reasons.stream().allMatch(Code::knows)
        ? Code.QUOTED.with(words)
        : new Why(reasons);
  }

  /** A failure with its place. One that a worker has reported is quoted. */
  public static Why of(Failure failure) {
    List<Reason> own =
        failure.getReasons().stream()
            .filter(reason -> !ONLY_HINTS.contains(reason.getCode()))
            .toList();
    if (own.isEmpty() || !own.stream().allMatch(Code::knows)) {
      return Code.QUOTED.with(Failures.describe(failure));
    }
    return failure.getNode() == null
        ? new Why(own)
        : Code.AT_NODE.with(failure.getNode()).because(new Why(own));
  }

  public boolean is(Code code) {
    return Code.of(reasons.get(0)) == code;
  }

  public Why because(Why cause) {
    return new Why(Stream.concat(reasons.stream(), cause.reasons.stream()).toList());
  }

  public Failure failure(Cause cause, @Nullable String node) {
    Failure failure = Failures.of(cause, node, words());
    failure.setHint(hint().orElse(null));
    failure.setReasons(reasons);
    return failure;
  }

  /** The failure, with this reason after its own, and these words before its hint. */
  public Failure addedTo(Failure failure) {
    return Failure.newBuilder(failure)
        .setReasons(new Why(failure.getReasons()).because(this).reasons)
        .setHint(failure.getHint() == null ? words() : words() + " " + failure.getHint())
        .build();
  }

  public Refusal refusal(Objection objection) {
    return new Refusal(
        objection, words() + hint().map(hint -> ". " + hint).orElse(""), null, reasons);
  }

  public WarningRaised warning(long saga) {
    return new WarningRaised(saga, words(), reasons);
  }

  public String words() {
    return fill(Code.of(reasons.get(0)).words, 0);
  }

  private Optional<String> hint() {
    return IntStream.range(0, reasons.size())
        .mapToObj(i -> fill(Code.of(reasons.get(i)).hint, i))
        .filter(hint -> !hint.isEmpty())
        .findFirst();
  }

  private String fill(String words, int position) {
    return Code.FIELD
        .matcher(words)
        .replaceAll(
            field ->
                Matcher.quoteReplacement(
                    field.group(1).equals(Code.BECAUSE)
                        ? fill(Code.of(reasons.get(position + 1)).words, position + 1)
                        : requireNonNull(reasons.get(position).getFields().get(field.group(1)))));
  }
}
