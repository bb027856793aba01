package dev.lockstep.reason;

import dev.lockstep.input.Texts;
import dev.lockstep.schemas.Reason;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Every reason that a decider can give, with its words. A name in braces is a field, and {@code
 * because} stands for the next reason. Programs may rely on a code and its fields. The words are
 * free to change: no decider reads them, and a replay does not compare them.
 */
public enum Code {
  // Requests that are refused.
  ID_OF_A_REAL_RUN("the id {id} already belongs to a real run; choose a new id"),
  ID_OF_A_DRY_RUN("the id {id} already belongs to a dry run; choose a new id"),
  ID_OF_ANOTHER_SCRIPT("the id {id} already belongs to another script; choose a new id"),
  ID_OF_A_LOST_SCRIPT(
      "the ledgers show that a saga with the id {id} has run, but not its script; leave it out if this is the same, or choose a new id"),
  STEP_ID_TAKEN("a step needs the id {id}, which is taken; choose a new id"),
  NO_NODES(
      "fleet {fleet} has no nodes; check --fleet, or declare them with server --node or node add"),
  QUEUE_FULL("the fleet's queue is full ({limit} sagas); try again later"),
  SCHEDULE_FULL("the fleet has {limit} scheduled sagas, which is the limit"),
  TOO_MANY_URGENT("the fleet has {limit} urgent sagas that have not ended, which is the limit"),
  NOTHING_TO_RESUME("there is no saga {id} to resume"),
  RESUME_OF_A_STEP("{id} is one step of a chain; resume the chain, {chain}"),
  RESUME_NOT_ABORTED("only an aborted chain can be resumed, and {id} is not aborted"),
  RESUME_TOO_EARLY("step {id} has not ended yet; wait for it"),
  RESUME_CHANGES_A_STEP(
      "step {step} of {id} has committed, so the script must keep it unchanged and have more after it"),
  RESUME_CHANGES_A_MIGRATION("{because}; if nothing is left to do, use --mark-applied"),
  RESUMED_ALREADY("{id} was already resumed as {by}; resume that one instead"),
  RESUMED_PERHAPS(
      "{by} began at the step where {id} stopped, so it may have resumed it, and the ledgers cannot tell; submit what is left as a script of its own"),
  UNKNOWN_SAGA("fleet {fleet} has no saga with that id"),
  CANCEL_AFTER_COMMIT("too late to cancel: every node has voted, and the saga has committed"),
  CANCEL_WHILE_COMMITTING("too late to cancel: every node has voted, and the saga is committing"),
  NOT_HELD("saga {id} was not submitted with --hold or --canary, so there is nothing to approve"),
  SENDER_UNNAMED(
      "fleet {fleet} needs a second approver, so a script must come with the token of a named user"),
  SECOND_APPROVER_NEEDED("saga {id} was sent by {user}, and another named user must approve it"),
  APPROVE_AFTER_ABORT("saga {id} has aborted: {because}"),
  MIGRATION_DIFFERS(
      "{name} differs from the file that the fleet has applied or queued under that version"),
  GROUP_OVERTAKEN(
      "{name} has been applied or queued meanwhile, wholly or in part, so it cannot be in this group; run migrate again"),
  MIGRATION_AFTER_UNKNOWN("{name} comes after {before}, which was not accepted"),
  MIGRATION_AFTER_URGENT(
      "{name} comes after {before}, which is urgent and has passed other files; run migrate again once it has ended"),
  MARK_INVALID(
      "a migration needs a key, and its key, name, rank and checksum have at most 1000 characters each; a mark's status is baseline, imported or marked"),
  MARK_OF_A_QUEUED_FILE("{name} is being applied as saga {id}; wait for it, or cancel it"),
  UNKNOWN_NODE("fleet {fleet} has no node {node}"),
  UNKNOWN_NODE_NAME("fleet {fleet} has no node of that name"),
  FORGET_BEFORE_REMOVE("only a node that has been removed can be forgotten"),
  NODE_NAME_INVALID("a node's name is not valid"),
  TOO_MANY_NODES("a fleet has at most {limit} nodes, removed ones included"),
  PATTERN_INVALID("{problem}"),

  // Why a saga aborts, or is set back.
  CANCELLED("cancelled on request"),
  DRY_RUN("it is a dry run"),
  AFTER_UNKNOWN("it comes after {id}, which is unknown"),
  AFTER_UNCOMMITTED("it comes after {id}, which did not commit"),
  MIGRATION_LATE(
      "it is older than {applied}, which has been applied; use --out-of-order to apply it anyway"),
  NODE_ABSENT("--require-all was given, and node {node} is {standing}"),
  NO_MEMBER("the fleet has no member left: this node is {standing}"),
  NO_MEMBER_BUT_DIVERGED(
      "the fleet has no member left: {because}",
      "Check the server's --data or --kafka, and the node's URL. If they are right, run: lockstep node add {node} --adopt"),
  MIXED_ON_A_SHARED_SERVER(
      "the script mixes statements about databases, roles or tablespaces, which run once per PostgreSQL instance, with others, and node {node} shares its instance with another; put the two kinds in separate scripts, or outside any block in a script with --steps"),
  LOG_BEHIND(
      "the log is behind this node, as after a restore of the log: {because}",
      "Check the server's --data or --kafka. If this log is the newest that you have, run: lockstep node add {node} --adopt"),
  RUN_ALREADY("the ledgers show that it has run already"),
  NODE_DIVERGED("the node has diverged: {because}"),
  NODE_DOWN("the node is down: {problem}"),

  RELEASE_UNCONFIRMED("the node has not confirmed the release of the last round"),
  DISMISSED("it was taken out of the fleet during the round"),
  WORKER_RECONNECTED("its worker connected anew during the round"),
  WITHDRAWN_IN_SILENCE("it withdrew its vote, having heard nothing from the orchestrator"),
  WITHDRAWN_BY_A_SUCCESSOR("its new worker withdrew the vote of the one before"),
  WORKER_STOPPED("its worker was stopped"),
  LOCK_BUDGET_SPENT(
      "too slow: node {holder} held locks for the whole --lock-budget of {budget} while it waited for this node's vote",
      "Raise --lock-budget if the application can wait that long for its tables."),
  GAVE_UP("Gave up after --retry-for {retryFor}."),

  TOO_MANY_FAILED("It fails in {targets}, and --leave-out-failed allows {limit}."),
  ALL_FAILED("It fails everywhere, so there is nothing to commit."),
  NEVER_LEFT_OUT(
      "A target is not left out for this, because its catch-up would do what is refused here."),

  // Warnings.
  LEFT_OUT_BEHIND(
      "node {node} is behind and was left out; it catches up once this is mended: {problem}"),
  LEFT_OUT_GONE(
      "node {node} is paused and was left out, because the query of discover no longer gives it"),
  FAILED_AFTER_VERDICT(
      "node {node} has set {tenants} behind, in which the script failed after the verdict: {because}"),
  TIME_HAD_PASSED("the time of --at had passed, so it entered the queue at once"),
  SEQUENCE_GAPS(
      "the script draws from a sequence and was tried more than once, so the values may differ between nodes"),
  REHEARSAL_DREW("the rehearsal drew from a sequence, and that is not rolled back"),
  VOTE_LOST("node {node} lost its vote and ran the script again"),
  STANDBY_BEHIND("node {node}: {report}"),
  UPKEEP_FAILED("upkeep failed: {because}"),
  UPKEEP_CANCELLED(
      "its upkeep was cancelled, and may not have run to its end; the change itself has committed"),
  LEFT_OUT_DIVERGED("node {node} is diverged and was left out: {because}"),
  LEFT_OUT_PAUSED("node {node} is paused and was left out; it catches up when it is resumed"),
  LEFT_OUT_REMOVED("node {node} was removed before it had confirmed this saga"),
  LEFT_OUT_JOINING("node {node} is joining and was left out; it gets this version by catching up"),

  // Why a node has diverged.
  VOTE_STRANDED(
      "it holds a prepared vote on which this log has no verdict, and keeps that vote's locks"),
  LEDGER_AHEAD("its ledger is at version {version}, ahead of the fleet's {fleetVersion}"),
  LEDGER_HAS_MORE_MIGRATIONS("its ledger records migrations that the log lacks"),
  LEDGER_DIFFERS("version {version} in its ledger is not the one that the fleet committed"),
  LEDGER_HAS_A_GAP("its ledger lacks version {version}, and has later ones"),
  COPY_OF_ANOTHER_NODE(
      "it is a copy of another node at version {version}, and has no ledger of its own"),
  SCHEMA_WITHOUT_LEDGER("it has a schema ({object}) but no ledger"),

  // Why a node cannot join.
  DATABASE_OF_ANOTHER_NODE(
      "its URL leads to the database of node {other}; correct the URL, or remove that node first"),
  TABLES_NEWER_THAN_LEDGER(
      "all its tables are newer than its ledger, as after a dump or pg_upgrade. If they are a current dump's, give --adopt --as-is; if it is to catch up, pause it and resume it without --adopt"),
  ADOPTION_OVERTAKEN(
      "the fleet has gone from version {asked} to {version} since adoption was asked for, and this node has not been given that; bring it level, and run: lockstep node resume {node}"),
  LEDGER_DOES_NOT_CONTINUE(
      "its ledger does not continue the history that this log has",
      "Check the node's URL. To take it in for its schema alone, run: lockstep node add {node} --adopt"),
  LEDGER_CHANGED("its ledger has changed since its worker looked"),
  LEDGER_MAY_LACK_VERSIONS(
      "its ledger ends at version {version}, and Lockstep cannot tell whether it has missed the fleet's later ones; bring it level, and give --adopt --as-is"),
  NOTHING_TO_COMPARE_WITH(
      "there is no member to compare it with; resume one, or take it as it is with --adopt"),
  SCHEMA_DIFFERS("its schema differs from the members'; lockstep drift shows how"),
  VOTE_UNDECIDABLE(
      "it holds a vote for version {version} that cannot be decided: no ledger that was read has that saga, and not every member of its round was read",
      "Declare every node that the fleet had, and start their workers. If one is gone for good, end the prepared transaction named lockstep:... by hand, and adopt the node again."),
  ONLY_SOME_READ("{because} (only {nodes})"),

  // Why a worker is refused the seat.

  SEAT_TAKEN("the node is served from {site}, by another worker that has not fallen silent"),
  OLDER_TIMELINE(
      "this database is on an older timeline than the node's own, at {site}, as an old primary would be. Stop it; or, if the node has moved here, pause node {node} and resume it"),
  RIVAL_CONFIRMED(
      "this database was seen beside the node's own, at {site}; if the node has moved here, run: lockstep node resume {node}"),

  // About tenants.
  NO_TENANTS("fleet {fleet} has no tenants; start the server with --tenants PATTERN"),
  TENANT_PATTERN_UNKNOWN(
      "the fleet's history has run in tenants, but this log does not know their pattern; start the server with --tenants PATTERN"),
  TENANTS_IN_USE(
      "the fleet cannot stop having tenants, because scripts have run in them or sagas are waiting; --shared runs a script once on each node"),
  NOT_PER_TENANT("{why}"),
  TENANT_NAME_INVALID("a tenant's name has 1 to 63 bytes, and no control characters"),
  TENANT_OUTSIDE_PATTERN("{name} is no tenant's name under the fleet's pattern {pattern}"),
  TENANT_FLAGS("--at and --all go with --adopt, and a version is not negative"),
  TENANT_NODE_ABSENT(
      "node {node} is {state}, and only the tenants of an active node can be changed"),
  TOO_MANY_TENANT_REQUESTS(
      "{limit} requests about tenants are waiting, which is the limit; try again later"),
  TENANTS_LEFT_OUT(
      "node {node} left out {tenants}: {examples}; lockstep tenant list says what to do"),
  FOUNDERS_DIFFER(
      "this is the first script in the tenants, and they are not level: those of this node, such as {tenant}, differ from those of node {node}, such as {other}; lockstep drift shows how"),
  TENANTS_GONE("node {node} no longer has {tenants}: {examples}"),

  NO_TENANT_RAN(
      "no member has a tenant that matches {pattern}, so the script has run nowhere and is untested; a new tenant will get it"),

  // About trials.
  CANARY_ABSENT("node {node} is {standing}, and a canary must be an active node"),
  ONLY_CANARIES(
      "every member is a canary, so no node would be left to compare them with; name fewer"),
  APPROVE_BEFORE_TRIAL(
      "the trial of saga {id} has not begun, so there is nothing to approve yet; wait for it with lockstep wait --trial"),
  APPROVE_IN_ANOTHER_STATE(
      "saga {id} is in the state {state}, and this approval was meant for another, so it does not count"),
  APPROVE_DURING_WAVE("a wave of saga {id} is under way; wait for it with lockstep wait --trial"),
  NOT_A_TRIAL("--to gives a trial its next wave, and saga {id} is no trial"),
  WAVE_AFTER_APPROVAL("saga {id} is approved for the whole fleet already"),
  WAVE_EMPTY("no member has a target of this wave"),
  CANARY_TENANTS_ABSENT(
      "a canary must be an active tenant of a member, and these are not: {tenants}",
      "See lockstep tenant list. A share ends in %."),
  SHARED_HAS_NO_TENANTS("a shared script runs in no tenant; to try it, give --canary"),
  FAILED_IN_A_WAVE(
      "node {node} has kept the change from {tenants} of the wave, in which it failed after the verdict: {because}"),
  WAVES_WITHOUT_UNDO(
      "there is no undo script, so after a cancel or a failure each canary tenant keeps the change, and sagas leave it out"),
  TENANTS_NOT_LEVEL(
      "node {node} has {tenants} that the cancel has not made level; see lockstep tenant list: {because}"),
  TENANTS_OF_A_CANARY(
      "node {node} is a canary of saga {id}, and no tenant of its can be removed or adopted until that is approved or cancelled"),
  SCRIPT_NOT_KEPT(
      "the script spells a password out, so the ledgers do not keep it, and only a server's log can give it to a node or a tenant that is behind; write :'secret.NAME' instead"),
  TRIAL_WITHOUT_UNDO(
      "there is no undo script, so after a cancel or a failure each canary keeps the change and is diverged"),
  STAGED_DURING_TRIAL(
      "line {line} is staged on every member for the whole trial, so not only the canaries may reject a write that it forbids"),
  CANARY_WITHOUT_TENANTS(
      "node {node} has no tenant, so neither the script nor the undo script runs on this canary"),
  UNDO_UNPROVEN("node {node} has not rehearsed the undo script to its end: {why}"),
  TRIAL_LOST(
      "node {node} no longer has the trial's change, as after a restore; an approval gives it the change with the rest"),
  CANARY_LEFT(
      "node {node} left the trial with its change; on its return it keeps that or takes it back, as the fleet has done"),
  UNDO_DELAYED(
      "node {node} had not taken the change back within --retry-for, and became joining until it has: {because}"),
  CANARY_DIVERGED("node {node} became diverged when the trial was withdrawn: {because}"),
  NO_UNDO("it still has the change of trial {id}, which was withdrawn and has no undo script"),
  UNDO_FAILED("it still has the change of trial {id}, whose undo script has failed ({error})"),
  UNDONE_DIFFERS(
      "after the undo script of trial {id} its schema is neither what it was nor a member's; lockstep drift shows how"),
  TRIAL_UNKNOWN("it has the change of a trial, {id}, of which this log knows nothing"),

  // About backfills.
  NO_BACKFILL("saga {id} has no backfill"),
  BACKFILL_COMMITTED("the backfill of saga {id} has run to its end"),
  BACKFILL_ABORTED(
      "saga {id} has aborted; to go on from where its backfill stopped, run migrate again, or submit the script with --resume {id}"),
  BACKFILL_CONTINUED(
      "the backfill went on from where an earlier one had stopped, and did not meet the rows before that again"),

  // About undoing migrations.
  UNDO_UNDER_WAY("saga {id} is undoing a migration; wait for it, or cancel it"),
  UNDO_NOT_APPLIED("{name} is not applied, so it cannot be undone"),
  UNDO_BEHIND_QUEUE("{name} is being applied; wait for it, or cancel it"),
  UNDO_BEHIND_STEPS(
      "{name} has failed after some of its steps had committed; finish it with migrate, or record it with --mark-applied, before you undo it"),
  UNDO_OUT_OF_TURN("{name} cannot be undone while {later} is applied"),
  MIGRATION_AFTER_UNDONE("{name} comes after {before}, which has been undone; run migrate again"),

  // Words that come from elsewhere: a worker, the planner, or older rules.
  QUOTED("{text}"),
  AT_NODE("node {node}: {because}");

  static final Pattern FIELD = Pattern.compile("\\{(\\w+)}");
  static final String BECAUSE = "because";

  final String words;
  final String hint;

  Code(String words) {
    this(words, "");
  }

  Code(String words, String hint) {
    this.words = words;
    this.hint = hint;
  }

  /** The values are those of its fields, in the order in which its words first name them. */
  public Why with(@Nullable Object... values) {
    List<String> names = fields();
    if (names.size() != values.length) {
      throw new IllegalArgumentException(this + " has the fields " + names);
    }
    Map<String, String> fields = new TreeMap<>();
    for (int i = 0; i < values.length; i++) {
      fields.put(names.get(i), String.valueOf(values[i]));
    }
    return new Why(List.of(new Reason(Texts.word(this), fields)));
  }

  List<String> fields() {
    return FIELD
        .matcher(words + hint)
        .results()
        .map(field -> field.group(1))
        .filter(name -> !name.equals(BECAUSE))
        .distinct()
        .toList();
  }

  /** A stored reason can have a code that has since gone. */
  static boolean knows(Reason reason) {
    return Stream.of(values()).anyMatch(code -> Texts.word(code).equals(reason.getCode()));
  }

  static Code of(Reason reason) {
    return valueOf(reason.getCode().toUpperCase(Locale.ROOT).replace('-', '_'));
  }
}
