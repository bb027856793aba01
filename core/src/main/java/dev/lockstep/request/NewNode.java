package dev.lockstep.request;

import com.fasterxml.jackson.annotation.JsonProperty;
import dev.lockstep.input.Refused;
import dev.lockstep.schemas.AlterNode;
import dev.lockstep.schemas.NodeAction;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A node to add. With {@code from} its empty database first gets that member's schema. */
public record NewNode(
    @JsonProperty(required = true) String name,
    @Nullable String url,
    @Nullable String from,
    List<String> withRows,
    boolean adopt,
    boolean asIs,
    List<String> ignore) {
  /** The body that moves a node. */
  public record Url(@JsonProperty(required = true) String url) {}

  /** A copy has the member's ledger, so its adoption catches up on whatever has committed since. */
  AlterNode intent() {
    AlterNode intent = new JoinRequest(adopt, asIs, ignore).intent(name, NodeAction.ADD);
    if (from == null && !withRows.isEmpty()) {
      throw Refused.invalid("--with-rows goes with --from");
    }
    if (from != null && (url == null || asIs)) {
      throw Refused.invalid(
          url == null
              ? "--from needs the new node's URL, as in NAME=URL, because the server loads the dump"
              : "--as-is does not go with --from");
    }
    intent.setAdopt(adopt || from != null);
    return intent;
  }

  /** The URL may hold a password. */
  @Override
  public String toString() {
    return name;
  }
}
