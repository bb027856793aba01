package dev.lockstep.script;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.lockstep.catalog.QualifiedNames;
import dev.lockstep.input.Secrets;
import dev.lockstep.input.TenantPattern;
import dev.lockstep.input.Texts;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.plan.Cuts;
import dev.lockstep.plan.Groups;
import dev.lockstep.probe.LockSpace;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.CopyData;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Kind;
import dev.lockstep.schemas.Statement;
import dev.lockstep.schemas.Target;
import dev.lockstep.schemas.Tenancy;
import dev.lockstep.schemas.Treatment;
import dev.lockstep.session.Diagnosis;
import dev.lockstep.session.NodeNames;
import java.sql.SQLException;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.postgresql.util.ServerErrorMessage;

/** Says where in a script an error arose, in the names that its author wrote, and what to do. */
public final class ScriptErrors {
  private static final int TEXT_LENGTH = 1000;

  /** An error's context is translated, but for such names; its first number is the line. */
  private static final Pattern COPY_LINE =
      Pattern.compile("(?m)^(?=[^\"\\n]*COPY).*?(?<![\\w$])(\\d{1,9})(?![\\w$])");

  private static final Pattern BLOCK_LINE =
      Pattern.compile("(?m)^(?=.*inline_code_block)\\D*(\\d{1,9})");

  private static final Pattern GENERATED =
      Pattern.compile("lockstep_(?:tmp|old)_[0-9a-f]+_\\d+_(\\d{1,6})(?:_[0-9a-f]{6})?(?:_part)?");

  private static final Pattern QUALIFIER = Pattern.compile("(?:\"(?:[^\"]|\"\")++\"|[\\w$]++)\\.");

  /** An error that was explained while its run was still there. */
  public static final class Explained extends SQLException {
    private final transient Failure failure;

    public Explained(Failure failure) {
      super(failure.getMessage());
      this.failure = failure;
    }
  }

  private ScriptErrors() {}

  public static Failure of(SQLException error, ScriptRun run) {
    if (error instanceof Explained explained) {
      return explained.failure;
    }
    Failure failure = Diagnosis.of(error, run.names.node(), run.watch);
    failure.setTenant(run.tenant());
    if (run.tenant() != null && !run.isAtStatement() && "3F000".equals(failure.getSqlstate())) {
      // Its schema was dropped after the tenants had been counted.
      failure.setCause(Cause.TRANSIENT);
      return failure;
    }
    failure.setHint(Optional.ofNullable(hint(failure, run)).orElse(failure.getHint()));
    explainKeptType(failure, error, run);
    if (run.usesSecrets() && Diagnosis.serverMessage(error) != null) {
      withholdValues(failure);
    }
    if (run.row() != null) {
      failure.setMessage(
          "at the row "
              + run.fence.db.secrets.hideParts(requireNonNull(run.row()))
              + ": "
              + failure.getMessage());
    }
    String sql = run.isAtStatement() ? run.text() : "";
    if (run.isAtStatement()) {
      locate(failure, Diagnosis.serverMessage(error), run);
    }
    UnaryOperator<String> tidy =
        text ->
            Texts.clip(
                Secrets.maskAbout(sql, withUsersNames(run.withAliases(text), run)), TEXT_LENGTH);
    failure.setMessage(tidy.apply(failure.getMessage()));
    failure.setDetail(Optional.ofNullable(failure.getDetail()).map(tidy).orElse(null));
    failure.setHint(Optional.ofNullable(failure.getHint()).map(tidy).orElse(null));
    return failure;
  }

  /**
   * A script may have made something else of a secret, which nothing could find in an error about
   * data.
   */
  private static void withholdValues(Failure failure) {
    failure.setDetail(null);
    if (requireNonNullElse(failure.getSqlstate(), "").matches("22...|P0...")) {
      failure.setMessage(
          "PostgreSQL's message is withheld, because it may quote a secret; the node's own log has it");
      failure.setHint(null);
    }
  }

  /** PL/pgSQL looks up a variable's type once in a session, and all tenants share one. */
  private static void explainKeptType(Failure failure, SQLException error, ScriptRun run) {
    Tenancy tenancy = run.job.work().getTenancy();
    ServerErrorMessage server = Diagnosis.serverMessage(error);
    if (tenancy == null
        || server == null
        || !requireNonNullElse(server.getWhere(), "").contains("PL/pgSQL")) {
      return;
    }
    TenantPattern pattern = new TenantPattern(tenancy.getPattern());
    QUALIFIER
        .matcher(failure.getMessage())
        .results()
        .flatMap(found -> QualifiedNames.schemaOf(found.group()).stream())
        .filter(schema -> pattern.matches(schema) && !schema.equals(run.tenant()))
        .findFirst()
        .ifPresent(
            other -> {
              failure.setMessage(
                  failure.getMessage()
                      + ", because a shared function has kept the types of tenant "
                      + other
                      + ", in which it ran first");
              failure.setHint(
                  "Give each tenant a function of its own, put the code into a DO block, or declare its variables with types that are shared.");
            });
  }

  private static void locate(Failure failure, @Nullable ServerErrorMessage server, ScriptRun run) {
    Statement statement = run.statement();
    if (Groups.endsFile(run.sql().command())) {
      // A deferred trigger has fired, after the file's last line.
      failure.setLine(statement.getLine() - 1);
      return;
    }
    String where = server == null ? "" : requireNonNullElse(server.getWhere(), "");
    String sent = run.sent();
    CopyData data = statement.getData();
    Matcher row = COPY_LINE.matcher(where);
    Matcher block = BLOCK_LINE.matcher(where);
    String text = run.text();
    int first = statement.getLine();
    int skipped = 0;
    if (data != null && row.find()) {
      text = run.job.work().getSql().substring(data.getStart(), data.getEnd());
      first = data.getLine();
      skipped = Integer.parseInt(row.group(1)) - 1;
    } else if (server != null && server.getPosition() > 0 && !sent.isEmpty()) {
      int characters = Math.min(server.getPosition() - 1, sent.codePointCount(0, sent.length()));
      skipped = Texts.lineBreaks(sent.substring(0, sent.offsetByCodePoints(0, characters)));
    } else if (block.find() && text.indexOf('$') > 0) {
      skipped =
          Texts.lineBreaks(text.substring(0, text.indexOf('$')))
              + Integer.parseInt(block.group(1))
              - 1;
    }
    failure.setLine(first + skipped);
    failure.setSource(Texts.line(text, skipped).orElse(null));
  }

  private static @Nullable String hint(Failure failure, ScriptRun run) {
    boolean inside = run.isAtStatement() && run.statement().getTreatment() == Treatment.STAGED;
    if ((failure.getMessage() + failure.getDetail()).contains(NodeNames.TOMBSTONE)) {
      return "What this script drops stays until after the commit." + cut(run);
    }
    return switch (requireNonNullElse(failure.getSqlstate(), "")) {
      case "55P04" ->
          "A new enum value can be used only after its transaction has committed." + cut(run);
      case "25001" ->
          "The script runs as one READ COMMITTED transaction, and PostgreSQL does not allow this inside it. For a partitioned table, name its partitions.";
      case "55006" ->
          run.options().getDryRun()
                  && run.isAtStatement()
                  && run.statement().getKind() == Kind.DROP_DATABASE
                  && run.target().getForce()
              ? "A dry run does not end clients, as the real one would."
              : failure.getMessage().contains("pending trigger")
                  ? "Deferred triggers wait for the commit. Put SET CONSTRAINTS ALL IMMEDIATE before this statement."
                  : null;
      case "3F000" ->
          "If the node's URL names a schema, create that first, or give it to migrate as --schema.";
      case "2D000" ->
          "Lockstep runs it inside a transaction, so a block or procedure cannot commit by itself. Written as DO $$ BEGIN CALL …; COMMIT; END $$"
              + (run.job.work().getPlan().getInSteps() ? "" : " and with --steps")
              + ", it runs as an autocommit step, which is not atomic.";
      case "42704" ->
          inside && run.followsChanges()
              ? "This runs before the script's transaction, so a role that the script creates is not there yet."
                  + cut(run)
              : null;
      case "53200" ->
          run.tenant() == null
              ? null
              : "PostgreSQL's lock table may be full. "
                  + LockSpace.wayOn(run.job.work().getPlan(), "N");
      default -> null;
    };
  }

  private static String cut(ScriptRun run) {
    return run.isAtStatement()
        ? Cuts.wayOn(run.job.work(), run.statement()).map(way -> " " + way + ".").orElse("")
        : "";
  }

  private static String withUsersNames(String text, ScriptRun run) {
    return GENERATED
        .matcher(text)
        .replaceAll(
            found -> {
              int position = Integer.parseInt(found.group(1));
              Target target =
                  position < run.statements().size()
                      ? run.statements().get(position).getTarget()
                      : null;
              return Matcher.quoteReplacement(
                  target == null || target.getName().isEmpty() ? found.group() : target.getName());
            });
  }
}
