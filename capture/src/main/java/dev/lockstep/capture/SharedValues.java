package dev.lockstep.capture;

import dev.lockstep.framework.Observed;
import dev.lockstep.input.Texts;
import dev.lockstep.scratch.Contents;
import dev.lockstep.wire.Sent;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.regex.Pattern;

/**
 * The values that the command has made, and that every target would share.
 *
 * @param varying the words of each statement that another run does not have
 */
record SharedValues(Map<Sent, Words> varying) {
  private static final Pattern UUID =
      Pattern.compile("\\p{XDigit}{8}(-?\\p{XDigit}{4}){3}-?\\p{XDigit}{12}");

  /** For a file with this name and text. It does not show the value, which may be a secret. */
  Optional<String> warning(Draft draft, String name, String text) {
    List<Observed> having =
        draft.lines.stream()
            .map(Draft.Line::statement)
            .filter(each -> !kinds(each).isEmpty())
            .toList();
    return having.stream()
        .findFirst()
        .map(
            first ->
                "%s has %s that the command has made, at line %d%s. Every node and tenant will get the same. For one of its own, have SQL make it, as gen_random_uuid() and now() do."
                    .formatted(
                        name,
                        String.join(" and ", kinds(first)),
                        1 + Texts.lineBreaks(text.substring(0, text.indexOf(first.text()))),
                        having.size() > 1
                            ? " and in " + Texts.count(having.size() - 1, "more statement")
                            : ""));
  }

  /** Today's date is the same in two runs, and is the command's all the same. */
  private List<String> kinds(Observed statement) {
    Words made = varying.get(statement.sent());
    Instant now = Instant.now();
    return made == null
        ? List.of()
        : Words.in(statement)
            .filter(word -> made.has(word) || Contents.isToday(word, now))
            .map(
                word ->
                    UUID.matcher(word).find()
                        ? "a UUID"
                        : Contents.isToday(word, now) ? "a time" : "a value")
            .distinct()
            .toList();
  }
}
