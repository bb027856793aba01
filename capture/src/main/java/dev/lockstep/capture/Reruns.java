package dev.lockstep.capture;

import static java.util.Objects.requireNonNull;

import dev.lockstep.framework.Observed;
import dev.lockstep.scratch.Contents;
import dev.lockstep.sql.ClientSql;
import dev.lockstep.sql.Command;
import dev.lockstep.sql.RowCommand;
import dev.lockstep.sql.SessionCommand;
import dev.lockstep.wire.Sent;
import java.io.IOException;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Finds out where a migration's values come from, which its SQL does not show. The command runs
 * again, and gets other ids and other counts of rows. If it then sends something else, it has used
 * them. What differs even with the same answers is made by the command itself, as a UUID is.
 */
final class Reruns {
  private static final Pattern UUID =
      Pattern.compile("(?i)\\p{XDigit}{8}(-?\\p{XDigit}{4}){3}-?\\p{XDigit}{12}");
  private static final Pattern MILLISECONDS = Pattern.compile(":(\\d\\d\\.\\d{3})");
  private static final int DISTINCTIVE = 8;

  /** Runs the command on the scratch database as it was at first. */
  interface Runner {
    ScratchRun run(boolean otherIds, Map<Integer, Long> otherCounts)
        throws IOException, InterruptedException, SQLException;
  }

  /** A value that every target would share, in a line of a draft. */
  record Shared(Observed statement, String kind) {}

  private record Told(Draft draft, Draft.Line line, Judgement.Keep judgement) {}

  private final ScratchRun first;
  private final Map<Sent, Told> kept = new LinkedHashMap<>();

  Reruns(ScratchRun first, List<Draft> drafts) {
    this.first = first;
    for (Draft draft : drafts) {
      for (Draft.Line line : draft.lines) {
        if (line.judgement() instanceof Judgement.Keep keep
            && line.statement().part() == Observed.Part.MIGRATION) {
          kept.put(line.statement().sent(), new Told(draft, line, keep));
        }
      }
    }
  }

  /**
   * Refuses the first draft that has used an answer, and returns the values that the command has
   * made.
   */
  List<Shared> judge(Runner runner) throws IOException, InterruptedException, SQLException {
    Map<Integer, Long> counts = new HashMap<>();
    kept.values()
        .forEach(
            told ->
                otherCount(told)
                    .ifPresent(
                        count -> counts.put(told.line.statement().sent().countNumber(), count)));
    boolean ids = kept.values().stream().anyMatch(told -> told.judgement.tellsValues());
    boolean misleads = ids || !counts.isEmpty();
    if (!misleads && kept.values().stream().noneMatch(told -> mayBeMadeUp(told.line.statement()))) {
      return List.of();
    }
    List<List<Observed>> own = byMigration(first);
    List<List<Observed>> misled = byMigration(runner.run(ids, counts));
    boolean alike =
        own.stream()
            .map(Reruns::words)
            .toList()
            .equals(misled.stream().map(Reruns::words).toList());
    List<List<Observed>> plain =
        alike || !misleads ? misled : byMigration(runner.run(false, Map.of()));
    List<Shared> shared = new ArrayList<>();
    for (int i = 0; i < own.size(); i++) {
      Map<String, Long> words = words(own.get(i));
      Map<String, Long> ofMisled = words(i < misled.size() ? misled.get(i) : List.of());
      Map<String, Long> ofPlain = words(i < plain.size() ? plain.get(i) : List.of());
      Map<String, Long> madeUp = minus(words, ofPlain);
      boolean steered =
          !minus(minus(words, ofMisled), madeUp).isEmpty()
              || size(minus(ofMisled, words)) > size(minus(ofPlain, words));
      List<Observed> sofar = own.subList(0, i + 1).stream().flatMap(List::stream).toList();
      if ((steered && refuseLastTold(sofar, own.get(i), minus(words, ofMisled).keySet()))
          || refuseEcho(own.get(i), madeUp.keySet())) {
        break;
      }
      own.get(i).forEach(statement -> shared(statement, madeUp.keySet()).ifPresent(shared::add));
    }
    return shared;
  }

  /**
   * Too few rows become as many as would keep a loop over batches going, and enough become none.
   */
  private static OptionalLong otherCount(Told told) {
    if (!told.judgement.tellsCount() || told.judgement.tellsValues()) {
      return OptionalLong.empty();
    }
    long enough = Math.max(1, ClientSql.largestLimit(told.line.statement().sql()));
    return OptionalLong.of(told.line.statement().sent().count() < enough ? enough : 0);
  }

  /** A type's length is a literal too, but no string. */
  private static boolean mayBeMadeUp(Observed statement) {
    return !statement.writes().isEmpty()
        || statement.sql().literals().anyMatch(literal -> literal.length() >= DISTINCTIVE);
  }

  /**
   * A migration's own statements, whatever has become of them. A run that fails has rolled them
   * back.
   */
  private static List<List<Observed>> byMigration(ScratchRun run) {
    List<List<Observed>> migrations = new ArrayList<>(List.of(new ArrayList<>()));
    for (Observed statement : run.statements()) {
      if (!statement.records().isEmpty()) {
        migrations.add(new ArrayList<>());
      } else if (statement.part() == Observed.Part.MIGRATION && mayChange(statement, run)) {
        migrations.get(migrations.size() - 1).add(statement);
      }
    }
    return migrations;
  }

  /**
   * The names of savepoints and cursors differ from run to run, and so do the OIDs in reads of the
   * catalogs.
   */
  private static boolean mayChange(Observed statement, ScratchRun run) {
    Command command = statement.sql().command();
    return statement.isQuery()
        ? !run.names().opaqueCalls(statement.sql()).isEmpty()
        : !(command instanceof SessionCommand || command instanceof RowCommand.Indirect);
  }

  private static Map<String, Long> words(List<Observed> statements) {
    return statements.stream()
        .flatMap(Reruns::words)
        .collect(Collectors.groupingBy(word -> word, Collectors.counting()));
  }

  private static Stream<String> words(Observed statement) {
    return Stream.of(
            statement.sql().names().stream(),
            statement.sql().literals(),
            Stream.of(statement.sent().data().split("[\\t,\\n]", -1)))
        .flatMap(each -> each)
        .filter(word -> !word.isEmpty());
  }

  private static Map<String, Long> minus(Map<String, Long> words, Map<String, Long> others) {
    Map<String, Long> rest = new HashMap<>(words);
    others.forEach(
        (word, count) ->
            rest.computeIfPresent(word, (same, own) -> own > count ? own - count : null));
    return rest;
  }

  private static long size(Map<String, Long> words) {
    return words.values().stream().mapToLong(count -> count).sum();
  }

  /**
   * Blames the answer that comes last before the first statement that has changed. False if there
   * is none.
   */
  private boolean refuseLastTold(
      List<Observed> sofar, List<Observed> migration, Set<String> changed) {
    List<Told> answers =
        sofar.stream()
            .flatMap(statement -> Stream.ofNullable(kept.get(statement.sent())))
            .filter(told -> told.judgement.tellsValues() || told.judgement.tellsCount())
            .toList();
    if (answers.isEmpty()) {
      return false;
    }
    Told blamed =
        answers.stream()
            .filter(told -> migration.contains(told.line.statement()))
            .min(
                Comparator.comparing(
                    told ->
                        told.line.statement().sent().values().stream()
                            .noneMatch(changed::contains)))
            .orElse(answers.get(answers.size() - 1));
    blamed.draft.refuse(
        blamed.line.statement(),
        blamed.judgement.tellsValues()
            ? "it uses a value that PostgreSQL has returned, such as an id, and a target would return another"
            : "it acts on how many rows a statement has changed, and that depends on a target's rows");
    return true;
  }

  /**
   * A UUID or a time of PostgreSQL's differs in every run, as one of the command's does. So it is
   * sought in what follows.
   */
  private boolean refuseEcho(List<Observed> migration, Set<String> madeUp) {
    Set<String> sent = new HashSet<>();
    Map<String, Told> returned = new HashMap<>();
    for (Observed statement : migration) {
      List<String> varying = words(statement).filter(madeUp::contains).map(Reruns::plain).toList();
      for (Map.Entry<String, Told> value : returned.entrySet()) {
        if (varying.stream().anyMatch(word -> word.contains(value.getKey()))) {
          value
              .getValue()
              .draft
              .refuse(
                  value.getValue().line.statement(),
                  "it uses a value that PostgreSQL has returned, and a target would return another");
          return true;
        }
      }
      sent.addAll(varying);
      Told told = kept.get(statement.sent());
      for (String value : told == null ? List.<String>of() : statement.sent().values()) {
        Matcher time = MILLISECONDS.matcher(value);
        boolean isTime = time.find();
        String mark = plain(isTime ? time.group(1) : value);
        if ((isTime || mark.length() >= DISTINCTIVE)
            && sent.stream().noneMatch(word -> word.contains(mark))) {
          returned.put(mark, requireNonNull(told));
        }
      }
    }
    return false;
  }

  private static String plain(String word) {
    return word.replace("-", "").toLowerCase(Locale.ROOT);
  }

  private Optional<Shared> shared(Observed statement, Set<String> madeUp) {
    Told told = kept.get(statement.sent());
    Instant now = Instant.now();
    List<String> kinds =
        words(statement)
            .filter(word -> madeUp.contains(word) || Contents.isToday(word, now))
            .map(
                word ->
                    UUID.matcher(word).find()
                        ? "a UUID"
                        : Contents.isToday(word, now) ? "a time" : "a value")
            .distinct()
            .toList();
    return told == null || kinds.isEmpty()
        ? Optional.empty()
        : Optional.of(new Shared(statement, String.join(" and ", kinds)));
  }
}
