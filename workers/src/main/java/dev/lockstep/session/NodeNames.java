package dev.lockstep.session;

import dev.lockstep.input.Digests;
import dev.lockstep.node.Job;
import dev.lockstep.round.FormatOne;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.StrandedVote;
import java.util.HexFormat;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A node of one fleet, and the names that are its own: no worker touches another's. */
public record NodeNames(String fleetId, String node) {
  public static final String TEMPORARY = "lockstep_tmp_";
  public static final String TOMBSTONE = "lockstep_old_";
  public static final String GID = "lockstep:";

  private static final Pattern VOTE =
      Pattern.compile(
          GID
              + "(\\w+):([^:]+):(\\d{1,18}):(\\d{1,9}):(\\d{1,18})(?::(\\d{1,18}):(\\w*):(\\p{XDigit}{8})(:trial)?)?");

  public String temporary(Job job, int position) {
    return name(TEMPORARY, job, position);
  }

  /**
   * A database has this name until all its contents are in, so one with its temporary name is
   * whole.
   */
  public String unfinished(Job job, int position) {
    return temporary(job, position) + "_part";
  }

  public String tombstone(Job job, int position) {
    return name(TOMBSTONE, job, position);
  }

  /**
   * A restored log uses a saga's number again, and must not take the first saga's objects for its
   * own.
   */
  private String name(String kind, Job job, int position) {
    // An undo script is rehearsed beside the script's own tombstones.
    int from = job.row() == Job.Row.NO_TRIAL ? 6 : 0;
    return prefix(kind, job.saga())
        + position
        + (job.uid().isEmpty() ? "" : "_" + job.uid().substring(from, from + 6));
  }

  /** {@code key} tells the object from the saga's others. */
  public String keyed(String kind, Job job, String key) {
    return prefix(kind, job.saga()) + "x" + Digests.of(job.uid() + "/" + key, 12);
  }

  public String prefix(String kind) {
    return kind + Digests.of(fleetId + "/" + node, 16) + "_";
  }

  public String prefix(String kind, long saga) {
    return prefix(kind) + saga + "_";
  }

  /** The saga in one of this node's temporary names or tombstones. */
  public long sagaOf(String name) {
    int start = prefix(TEMPORARY).length();
    return Long.parseLong(name.substring(start, name.indexOf('_', start)));
  }

  /** It spells out all that a successor needs to find the verdict in the log. */
  public String gid(Round round) {
    return GID
        + fleetId
        + ":"
        + node
        + ":"
        + round.getSaga()
        + ":"
        + round.getNumber()
        + ":"
        + round.getFrom()
        + (FormatOne.opened(round)
            ? ""
            : ":"
                + round.getOpenedAt()
                + ":"
                + round.getUid()
                + ":"
                + HexFormat.of().toHexDigits(round.getMembers())
                + (round.getTrial() ? ":trial" : ""));
  }

  /** A vote of a node of this name, in this fleet or any other. */
  public Optional<StrandedVote> voteOf(String gid) {
    Matcher parts = VOTE.matcher(gid);
    if (!parts.matches() || !parts.group(2).equals(node)) {
      return Optional.empty();
    }
    boolean early = parts.group(6) == null;
    return Optional.of(
        new StrandedVote(
            parts.group(1),
            new Round(
                Long.parseLong(parts.group(3)),
                Integer.parseInt(parts.group(4)),
                Long.parseLong(parts.group(5)),
                early ? 0 : Long.parseLong(parts.group(6)),
                early ? "" : parts.group(7),
                early ? 0 : HexFormat.fromHexDigits(parts.group(8)),
                parts.group(9) != null)));
  }
}
