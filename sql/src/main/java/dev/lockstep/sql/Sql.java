package dev.lockstep.sql;

import dev.lockstep.input.Refused;
import dev.lockstep.schemas.CopyData;
import dev.lockstep.schemas.Kind;
import dev.lockstep.schemas.Statement;
import dev.lockstep.schemas.Work;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One statement of a script, without its semicolon: where it stands, and what it says. */
public final class Sql implements Lexer.Piece {
  /** A name or a secret in a statement. */
  public record Use(String name, Span place) {}

  private static final String SECRET = "secret.";

  private final Phrase phrase;
  private final int line;
  private final @Nullable CopyData data;
  private final int nesting;
  private @Nullable Command command;

  /** {@code nesting} counts the blocks around it. */
  Sql(Phrase phrase, int line, @Nullable CopyData data, int nesting) {
    this.phrase = phrase;
    this.line = line;
    this.data = data;
    this.nesting = nesting;
  }

  /** For a part of a block that is not to be read as a statement. */
  Sql(Phrase phrase, int line, Command command) {
    this(phrase, line, null, 1);
    this.command = command;
  }

  /** A statement of a plan, whose offsets are into this script. One that is no SQL is unknown. */
  public static Sql of(String script, Statement statement) {
    String text = script.substring(statement.getStart(), statement.getEnd());
    return statement.getKind() == Kind.CONNECT
        ? Lexer.alone("connect", statement.getLine())
        : Lexer.alone(text, statement.getLine());
  }

  /** Those of a plan, each read when it is reached. */
  public static Stream<Sql> of(Work work) {
    return work.getPlan().getStatements().stream().map(statement -> of(work.getSql(), statement));
  }

  public Command command() {
    if (command == null) {
      command = Grammar.read(this);
    }
    return command;
  }

  public Effects effects() {
    return command().effects();
  }

  /** Itself, and then the statements of its block, if it is one. */
  public Stream<Sql> withBody() {
    return command() instanceof RowCommand.Block block
        ? Stream.concat(Stream.of(this), block.body().stream().flatMap(Sql::withBody))
        : Stream.of(this);
  }

  public int start() {
    return phrase.start();
  }

  public int end() {
    return phrase.end();
  }

  public int line() {
    return line;
  }

  public @Nullable CopyData data() {
    return data;
  }

  public String text() {
    return phrase.text();
  }

  public String text(Span part) {
    return phrase.script.substring(part.start(), part.end());
  }

  /** Every word and quoted name: all that it can refer to, apart from what its strings name. */
  public List<String> names() {
    return phrase.names();
  }

  public Stream<String> literals() {
    return phrase.literals();
  }

  /** The functions that it calls when it runs, as far as it names them. */
  public List<Name> calls() {
    if (command() instanceof RowCommand.Block block) {
      return Stream.concat(
              block.calls().stream(),
              block.body().stream().flatMap(inner -> inner.calls().stream()))
          .toList();
    }
    return command() instanceof Query query
        ? query.calls()
        : effects().runsCode() ? new Expression(phrase).calls() : List.of();
  }

  /** Whether it is a block that may change what its own names mean. */
  public boolean shiftsNames() {
    return command() instanceof RowCommand.Block
        && (calls().stream().anyMatch(call -> call.last().equals("set_config"))
            || withBody()
                .map(Sql::command)
                .anyMatch(
                    inner ->
                        inner instanceof SessionCommand.Setting
                            || inner instanceof Definition.Rename
                            || inner instanceof Definition.SetSchema
                            || inner instanceof Definition.CreateView));
  }

  /** Whether it is a block that may run a statement more than once. */
  public boolean loops() {
    return withBody()
        .anyMatch(sql -> sql.command() instanceof RowCommand.Block block && block.loops());
  }

  /** What stands before the statement's own write, which is its WITH. Empty if that writes too. */
  public String definitions() {
    Cursor in = new Cursor(phrase);
    return command() instanceof Query query
            && query.writes().size() == 1
            && query.writes().get(0).verb() == query.verb()
            && phrase.is(0, "with")
        ? in.until("update", "delete", "merge").text() + " "
        : "";
  }

  /** The same statement for a transaction, if it builds or drops an index concurrently. */
  public String withoutConcurrently() {
    Phrase word = phrase.at(phrase.find("concurrently"));
    return word.isEmpty()
        ? text()
        : text(new Span(start(), word.start())) + text(new Span(word.end(), end()));
  }

  /** Each {@code :'secret.NAME'}. As in psql, it means nothing inside quotes or comments. */
  public List<Use> secrets() {
    List<Use> uses = new ArrayList<>();
    for (int i = 1; i < phrase.size(); i++) {
      if (phrase.is(i - 1, ":") && phrase.has(i, Token.Type.STRING)) {
        Phrase use = phrase.slice(i - 1, i + 1);
        if (use.text().regionMatches(true, 0, ":'" + SECRET, 0, SECRET.length() + 2)) {
          uses.add(new Use(use.value(1).substring(SECRET.length()), use.span()));
        }
      }
    }
    return uses;
  }

  /** The tablespaces that it puts something in. Many kinds of statement have that clause. */
  public List<Use> tablespaces() {
    return IntStream.range(2, phrase.size())
        .filter(i -> phrase.is(i, "tablespace"))
        .map(i -> i + (phrase.isAny(i + 1, "=", "to") ? 2 : 1))
        .filter(i -> i < phrase.size())
        .mapToObj(this::use)
        .toList();
  }

  /** The roles that it makes an owner, or whose privileges or policy it is about. */
  public List<Use> roles() {
    boolean namesRoles =
        command() instanceof Definition.Grant
            || phrase.is(phrase.size() - 3, "owner", "to")
            || (command() instanceof Definition.Create create
                && create.thing().kind() == ObjectKind.POLICY);
    List<Use> roles = new ArrayList<>();
    for (int i = 1; namesRoles && i < phrase.size(); i++) {
      boolean listed =
          phrase.is(i - 1, ",")
              && !roles.isEmpty()
              && roles.get(roles.size() - 1).place().end() == phrase.at(i - 2).end();
      if (phrase.depth(i) == 0
          && phrase.isName(i)
          && (listed || phrase.isAny(i - 1, "to", "from", "role"))) {
        roles.add(use(i));
      }
    }
    return roles;
  }

  private Use use(int position) {
    return new Use(phrase.value(position), phrase.at(position).span());
  }

  public Refused refused(String message) {
    return new Refused(line, message);
  }

  Phrase phrase() {
    return phrase;
  }

  int nesting() {
    return nesting;
  }

  /** The line on which a part of it begins. */
  int lineOf(Phrase part) {
    return line + (int) (phrase.script.substring(start(), part.start()) + " ").lines().count() - 1;
  }

  /** The clauses of an ALTER TABLE, or of those in a block. */
  public Stream<Clause> clauses() {
    return withBody()
        .flatMap(
            sql ->
                sql.command() instanceof Definition.AlterTable alter
                    ? alter.clauses().stream()
                    : Stream.empty());
  }

  /** Its own, and those of its block. */
  public Stream<Query.Write> writes() {
    return withBody()
        .flatMap(
            sql -> sql.command() instanceof Query query ? query.writes().stream() : Stream.empty());
  }
}
