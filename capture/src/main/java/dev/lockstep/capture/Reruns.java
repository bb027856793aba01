package dev.lockstep.capture;

import dev.lockstep.framework.Observed;
import dev.lockstep.input.Problem;
import dev.lockstep.sql.ClientSql;
import dev.lockstep.sql.Command;
import dev.lockstep.sql.RowCommand;
import dev.lockstep.sql.SessionCommand;
import dev.lockstep.wire.Sent;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Finds out where a migration's values come from, which its SQL does not show. The command runs
 * again, and gets other ids, other counts of rows and another name for its schema. If it then does
 * something else, it has used them. What differs even with the same answers is made by the command
 * itself, as a UUID is.
 */
final class Reruns {
  private static final Pattern MILLISECONDS = Pattern.compile(":(\\d\\d\\.\\d{3})");

  /** The length from which a value is unlikely to occur by chance. */
  private static final int DISTINCTIVE = 8;

  /** Runs the command on the scratch database as it was at first. */
  interface Runner {
    ScratchRun run(Answers answers) throws IOException, InterruptedException, SQLException;
  }

  /** A migration's own statement that a draft has. */
  private record Kept(Draft draft, Observed statement, Judgement.Keep judgement) {
    boolean tells() {
      return judgement.tellsValues() || judgement.tellsCount();
    }

    /**
     * Too few rows become as many as would keep a loop over batches going, and enough become none.
     */
    long otherCount() {
      long enough = Math.max(1, ClientSql.largestLimit(statement.sql()));
      return statement.sent().count() < enough ? enough : 0;
    }
  }

  /** The statements of each, up to the first that is refused already. */
  private final List<List<Observed>> migrations;

  private final Map<Sent, Kept> kept = new LinkedHashMap<>();
  private final List<Draft> sound;
  private final boolean otherSchema;

  Reruns(ScratchRun first, List<Draft> drafts) {
    sound = Draft.beforeFault(drafts);
    otherSchema = first.mayUseSchemaName() && !sound.isEmpty();
    for (Draft draft : sound) {
      for (Draft.Line line : draft.lines) {
        if (line.judgement() instanceof Judgement.Keep keep
            && line.statement().part() == Observed.Part.MIGRATION) {
          kept.put(line.statement().sent(), new Kept(draft, line.statement(), keep));
        }
      }
    }
    List<List<Observed>> all = byMigration(first);
    long recorded =
        sound.stream()
            .flatMap(draft -> draft.lines.stream())
            .filter(line -> !line.statement().records().isEmpty())
            .count();
    boolean reachesEnd =
        sound.size() == drafts.size()
            || (!sound.isEmpty() && sound.get(sound.size() - 1).records().isEmpty());
    migrations = reachesEnd ? all : all.subList(0, (int) recorded);
  }

  /** Refuses the first draft that has used an answer. */
  SharedValues judge(Runner runner) throws IOException, InterruptedException, SQLException {
    Map<Integer, Long> counts =
        kept.values().stream()
            .filter(each -> each.judgement.tellsCount())
            .collect(
                Collectors.toMap(each -> each.statement.sent().countNumber(), Kept::otherCount));
    boolean ids = kept.values().stream().anyMatch(each -> each.judgement.tellsValues());
    Answers answers = new Answers(ids, counts, otherSchema);
    boolean misleads = !answers.equals(Answers.TRUE);
    if (!misleads && kept.values().stream().noneMatch(each -> mayHaveMadeUpValue(each.statement))) {
      return new SharedValues(Map.of());
    }
    ScratchRun misled = runner.run(answers);
    List<Words> ownWords = migrations.stream().map(Words::of).toList();
    List<Words> misledWords = words(misled);
    boolean alike = succeeded(misled) && ownWords.equals(misledWords);
    boolean needsPlain = misleads && !alike;
    ScratchRun plain = needsPlain ? runner.run(Answers.TRUE) : misled;
    if (!succeeded(plain)) {
      throw new Problem(
          "nothing was captured, because the command fails when it is run again on a fresh scratch database"
              + plain.printed().stream()
                  .skip(Math.max(0, plain.printed().size() - 10))
                  .map(line -> "\n| " + line)
                  .collect(Collectors.joining()));
    }
    int failed = succeeded(misled) ? -1 : byMigration(misled).size() - 1;
    return compare(ownWords, misledWords, failed, needsPlain ? words(plain) : misledWords);
  }

  private static boolean succeeded(ScratchRun run) {
    return run.exit() == 0 && run.flaw().isEmpty();
  }

  /** {@code failed} is the position of the migration at which the misled run has failed. */
  private SharedValues compare(
      List<Words> first, List<Words> misled, int failed, List<Words> plain) {
    Map<Sent, Words> varying = new HashMap<>();
    for (int i = 0; i < migrations.size(); i++) {
      Words own = first.get(i);
      Words madeUp = own.minus(plain.get(i));
      Words changed = own.minus(misled.get(i)).minus(madeUp);
      boolean steered =
          i == failed
              || changed.size() > 0
              || misled.get(i).minus(own).size() > plain.get(i).minus(own).size();
      if ((steered && blame(i, changed)) || blameEcho(migrations.get(i), madeUp)) {
        break;
      }
      migrations.get(i).stream()
          .map(Observed::sent)
          .filter(kept::containsKey)
          .forEach(sent -> varying.put(sent, madeUp));
    }
    return new SharedValues(varying);
  }

  /** A type's length is a literal too, but a short one. */
  private static boolean mayHaveMadeUpValue(Observed statement) {
    return !statement.writes().isEmpty()
        || statement.sql().literals().anyMatch(literal -> literal.length() >= DISTINCTIVE);
  }

  /** Of each migration that is in question, also if the run has not got that far. */
  private List<Words> words(ScratchRun run) {
    return Stream.concat(byMigration(run).stream(), Stream.generate(List::<Observed>of))
        .limit(migrations.size())
        .map(Words::of)
        .toList();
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
      } else if (statement.part() == Observed.Part.MIGRATION && matters(statement, run.names())) {
        migrations.get(migrations.size() - 1).add(statement);
      }
    }
    return migrations;
  }

  /**
   * The names of savepoints differ from run to run, and so do the OIDs in reads of the catalogs.
   */
  private static boolean matters(Observed statement, KnownNames names) {
    Command command = statement.sql().command();
    return statement.isQuery()
        ? !names.onlyLooksAtCatalogs(statement)
        : !(command instanceof SessionCommand || command instanceof RowCommand.Indirect);
  }

  /**
   * Blames an answer in that migration, or else the schema's name, or else an earlier answer. False
   * if there is none.
   */
  private boolean blame(int migration, Words changed) {
    for (int i = migration; i >= 0; i--) {
      Kept blamed =
          migrations.get(i).stream()
              .flatMap(statement -> Stream.ofNullable(kept.get(statement.sent())))
              .filter(Kept::tells)
              .min(
                  Comparator.comparing(
                      each -> each.statement.sent().values().stream().noneMatch(changed::has)))
              .orElse(null);
      if (blamed != null) {
        blamed.draft.refuse(
            blamed.statement,
            blamed.judgement.tellsValues()
                ? "it uses a value that PostgreSQL has returned, such as an id, and a target may return another"
                : "it acts on how many rows a statement has changed"
                    + (otherSchema ? ", or on its schema's name," : ",")
                    + " and that depends on the target");
        return true;
      }
      if (otherSchema) {
        Draft draft = draftOf(migration);
        draft.refuse(
            draft.lines.get(0).statement(),
            "it acts on the name of its schema, which differs between tenants");
        return true;
      }
    }
    return false;
  }

  private Draft draftOf(int migration) {
    return sound.stream()
        .flatMap(
            draft ->
                draft.lines.stream()
                    .filter(line -> !line.statement().records().isEmpty())
                    .map(line -> draft))
        .skip(migration)
        .findFirst()
        .orElseGet(
            () ->
                sound.stream()
                    .filter(draft -> draft.records().isEmpty())
                    .findFirst()
                    .orElse(sound.get(sound.size() - 1)));
  }

  /**
   * A UUID or a time of PostgreSQL's differs in every run, as one of the command's does. So it is
   * sought in what follows.
   */
  private boolean blameEcho(List<Observed> migration, Words madeUp) {
    Set<String> sent = new HashSet<>();
    Map<String, Kept> returned = new HashMap<>();
    for (Observed statement : migration) {
      List<String> varying = Words.in(statement).filter(madeUp::has).map(Reruns::plain).toList();
      for (Map.Entry<String, Kept> value : returned.entrySet()) {
        if (varying.stream().anyMatch(word -> word.contains(value.getKey()))) {
          value
              .getValue()
              .draft
              .refuse(
                  value.getValue().statement,
                  "it uses a value that PostgreSQL has returned, and a target would return another");
          return true;
        }
      }
      sent.addAll(varying);
      Kept teller = kept.get(statement.sent());
      if (teller != null) {
        statement.sent().values().stream()
            .flatMap(value -> mark(value).stream())
            .filter(mark -> sent.stream().noneMatch(word -> word.contains(mark)))
            .forEach(mark -> returned.put(mark, teller));
      }
    }
    return false;
  }

  /** What stays of a value when a client writes it in its own way. */
  private static Optional<String> mark(String value) {
    Matcher time = MILLISECONDS.matcher(value);
    return time.find()
        ? Optional.of(time.group(1))
        : Optional.of(plain(value)).filter(mark -> mark.length() >= DISTINCTIVE);
  }

  private static String plain(String word) {
    return word.replace("-", "").toLowerCase(Locale.ROOT);
  }
}
