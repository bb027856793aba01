/**
 * Answers questions from the journal, so that any orchestrator can answer any of them.
 *
 * <p>Each server follows the whole journal into a local store to answer queries, and reads it to
 * the end before it says 404. That store also keeps each record as it was before every saga's
 * acceptance and start, which is where a replay begins.
 *
 * <p>What only people need stays out of the deciders, and is derived in that store: each node's own
 * error, the sagas that aborted only because an earlier one did, and the text for a search. When
 * the store's layout changes, a server builds it again.
 */
@NullMarked
package dev.lockstep.query;

import org.jspecify.annotations.NullMarked;
