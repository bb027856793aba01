package dev.lockstep.wire;

import dev.lockstep.input.Refused;
import dev.lockstep.sql.ClientSql;
import dev.lockstep.sql.Definition;
import dev.lockstep.sql.Lexer;
import dev.lockstep.sql.Sql;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Pairs the requests of one session with PostgreSQL's answers, which come in the same order. */
final class Conversation {
  private static final int VOID = 2278;
  private static final Pattern COUNT =
      Pattern.compile("(INSERT 0|UPDATE|DELETE|MERGE|SELECT) (\\d+)");
  private static final Pattern DIRECTIVE = Pattern.compile("(?i)--[ \\t]*lockstep[ \\t]*:");

  /** A request that is still to be answered. */
  private sealed interface Awaited {}

  /** {@code simple} is whether it came in a message of the simple protocol. */
  private record Result(Sent sent, boolean simple, boolean binary) implements Awaited {}

  /** {@code untyped} is the statement for which Lockstep itself has asked, or null. */
  private record Types(@Nullable Sent untyped) implements Awaited {}

  private record Ready() implements Awaited {}

  private record Prepared(String text, List<Integer> types) {}

  private final Recording recording;
  private final ClientSession session;
  private final OpenTransaction transaction;
  private final Deque<Awaited> awaited = new ArrayDeque<>();
  private final Map<String, Prepared> prepared = new HashMap<>();
  private final Map<String, List<Result>> portals = new HashMap<>();
  private final Set<Sent> suspended = new HashSet<>();
  private boolean hidesDescription;
  private boolean onlyVoid;

  Conversation(Recording recording, String entrance, WireMessage start) {
    this.recording = recording;
    session = ClientSession.read(recording.sessions++, entrance, start);
    transaction = new OpenTransaction(recording);
    awaited.add(new Ready());
  }

  /** Returns what PostgreSQL is to get. */
  List<WireMessage> fromClient(WireMessage message) throws IOException {
    recording.weigh(message);
    switch (message.type) {
      case 'Q' -> {
        statements(message.string()).forEach(sent -> awaited.add(new Result(sent, true, false)));
        awaited.add(new Ready());
      }
      case 'P' -> prepared.put(message.string(), new Prepared(message.string(), message.types()));
      case 'B' -> {
        return bind(message);
      }
      case 'D' -> {
        if (message.letter() == 'S') {
          awaited.add(new Types(null));
        }
      }
      case 'E' -> execute(message.string());
      case 'S' -> awaited.add(new Ready());
      case 'd' ->
          running().ifPresent(copy -> copy.sent.data.writeBytes(message.bytes(message.size())));
      case 'c', 'f' -> {
        // PostgreSQL ignores a Sync that comes while it takes a COPY's rows.
        if (running().filter(copy -> !copy.simple).isPresent()) {
          awaited.removeIf(Ready.class::isInstance);
        }
      }
      case 'F' -> {
        recording.spoil("it has called a function without SQL, as libpq does for large objects");
        awaited.add(new Ready());
      }
      default -> {}
    }
    return List.of(message);
  }

  private List<Sent> statements(String request) {
    List<Sql> statements;
    try {
      statements = ClientSql.statements(request);
    } catch (Refused unreadable) {
      // PostgreSQL will reject it too. If it does not, its answer finds no statement.
      return List.of();
    }
    Deque<Lexer.Comment> comments = new ArrayDeque<>(Lexer.comments(request, DIRECTIVE));
    List<Sent> all = new ArrayList<>();
    for (Sql sql : statements) {
      StringBuilder above = new StringBuilder();
      while (!comments.isEmpty() && comments.getFirst().start() < sql.end()) {
        Lexer.Comment comment = comments.removeFirst();
        above.append(comment.start() < sql.start() ? comment.text() + "\n" : "");
      }
      all.add(new Sent(session, sql, above.toString()));
    }
    return all;
  }

  private List<WireMessage> bind(WireMessage message) {
    String portal = message.string();
    String name = message.string();
    Prepared statement = prepared.getOrDefault(name, new Prepared("", List.of()));
    List<Integer> formats = Stream.generate(message::int16).limit(message.int16()).toList();
    List<Parameter> parameters = new ArrayList<>();
    for (int i = 0, count = message.int16(); i < count; i++) {
      parameters.add(
          new Parameter(
              i < statement.types.size() ? statement.types.get(i) : 0,
              !formats.isEmpty() && formats.get(Math.min(i, formats.size() - 1)) == 1,
              message.value()));
    }
    boolean binary = Stream.generate(message::int16).limit(message.int16()).toList().contains(1);
    List<Sent> bound = statements(statement.text);
    bound.forEach(sent -> sent.parameters = parameters);
    portals.put(portal, bound.stream().map(sent -> new Result(sent, false, binary)).toList());
    if (bound.isEmpty() || parameters.stream().noneMatch(Conversation::lacksType)) {
      return List.of(message);
    }
    awaited.add(new Types(bound.get(0)));
    return List.of(WireMessage.of('D', "S" + name), message);
  }

  /** Bytes mean nothing without a type, which only PostgreSQL then knows. */
  private static boolean lacksType(Parameter parameter) {
    return parameter.binary() && parameter.type() == 0 && parameter.bytes() != null;
  }

  private void execute(String portal) {
    awaited.addAll(portals.getOrDefault(portal, List.of()));
  }

  /** Returns what the client is to get. */
  List<WireMessage> fromServer(WireMessage message) {
    switch (message.type) {
      case 't' -> {
        return described(message);
      }
      case 'T', 'n' -> {
        onlyVoid = message.type == 'T' && isOnlyVoid(message);
        if (hidesDescription) {
          hidesDescription = false;
          return List.of();
        }
      }
      case 'D' -> {
        running().ifPresent(result -> result.sent.addRow(message, result.binary));
        if (isToldOfNoRows()) {
          return List.of();
        }
      }
      case 'G' -> {
        if (message.letter() != 0) {
          running().ifPresent(copy -> copy.sent.obstacle = "it copies rows in the binary format");
        }
      }
      case 's' -> ended().ifPresent(suspended::add);
      case 'C' -> {
        return List.of(completed(message));
      }
      case 'E' -> failed(message);
      case 'S' -> checkSetting(message.string(), message.string());
      case 'Z' -> ready(message.letter());
      default -> {}
    }
    return List.of(message);
  }

  /** A write that is said to have changed no row returns none either. */
  private boolean isToldOfNoRows() {
    return recording.otherCounts.getOrDefault(recording.counts, -1L) == 0
        && running().filter(result -> result.sent.sql.writes().findAny().isPresent()).isPresent();
  }

  private List<WireMessage> described(WireMessage message) {
    if (!(awaited.poll() instanceof Types types) || types.untyped == null) {
      return List.of(message);
    }
    List<Parameter> given = types.untyped.parameters;
    List<Integer> chosen = message.types();
    types.untyped.parameters =
        IntStream.range(0, given.size())
            .mapToObj(
                i ->
                    lacksType(given.get(i)) && i < chosen.size()
                        ? new Parameter(chosen.get(i), true, given.get(i).bytes())
                        : given.get(i))
            .toList();
    hidesDescription = true;
    return List.of();
  }

  private static boolean isOnlyVoid(WireMessage description) {
    int columns = description.int16();
    for (int i = 0; i < columns; i++) {
      description.string();
      description.bytes(6);
      if (description.int32() != VOID) {
        return false;
      }
      description.bytes(8);
    }
    return columns > 0;
  }

  private WireMessage completed(WireMessage message) {
    String tag = message.string();
    Sent sent = ended().orElse(null);
    if (sent == null) {
      recording.spoil("PostgreSQL has run a statement that Lockstep cannot read (" + tag + ")");
      return message;
    }
    transaction.succeeded(sent, tag);
    Matcher count = COUNT.matcher(tag);
    if (!count.matches()
        || (tag.startsWith("SELECT") && !(sent.sql.command() instanceof Definition))) {
      return message;
    }
    sent.count = Long.parseLong(count.group(2));
    sent.countNumber = recording.counts++;
    return WireMessage.of(
        'C',
        count.group(1) + " " + recording.otherCounts.getOrDefault(sent.countNumber, sent.count));
  }

  private void failed(WireMessage message) {
    transaction.failed();
    Map<Character, String> fields = new HashMap<>();
    for (char field = message.letter(); field != 0; field = message.letter()) {
      fields.put(field, message.string());
    }
    // A statement that cannot be parsed fails before it is described.
    while (awaited.peek() instanceof Types) {
      awaited.poll();
    }
    ended()
        .ifPresent(
            sent -> {
              sent.fate = Sent.Fate.FAILED;
              sent.sqlstate = fields.getOrDefault('C', "");
              sent.error = fields.getOrDefault('M', "");
            });
  }

  private void checkSetting(String name, String value) {
    if ((name.equals("client_encoding") && !value.matches("(?i)UTF-?8|UNICODE|SQL_ASCII"))
        || (name.equals("standard_conforming_strings") && !value.equals("on"))) {
      recording.spoil("it has set " + name + " to " + value + ", which a script must not");
    }
  }

  private void ready(char status) {
    while (!awaited.isEmpty() && !(awaited.poll() instanceof Ready)) {
      // After an error, PostgreSQL has skipped these.
    }
    if (status == 'I') {
      transaction.end();
    }
  }

  private Optional<Result> running() {
    return awaited.peek() instanceof Result result ? Optional.of(result) : Optional.empty();
  }

  /**
   * Takes the statement whose answer has ended. One that goes on after a pause is recorded once.
   */
  private Optional<Sent> ended() {
    Optional<Sent> ended = running().map(Result::sent);
    ended.ifPresent(
        sent -> {
          awaited.poll();
          if (!suspended.remove(sent)) {
            sent.onlyVoid = onlyVoid;
            transaction.add(sent);
          }
        });
    onlyVoid = false;
    return ended;
  }
}
