/**
 * Stages the slow part of ordinary DDL, and swaps it in within the transaction.
 *
 * <p>The planner reads an online statement as <em>actions</em>, such as a new column or a check.
 * Staging runs first, so {@code Precedents} admits the statement only if all before it is known to
 * be harmless to it. A node copies a table for all its actions, stages them all in place, or runs
 * them all as written.
 *
 * <p>Most tables are small, so an online saga opens a round at once. A node that finds a big table
 * votes no, and the saga then stages without counting that as a failure. A held saga stages first.
 *
 * <p>A statement that is not staged has a {@code SizeGuard} if its text alone cannot show it to be
 * quick. {@code CatalogReview} then describes the node's tables to the same {@code Review} that
 * {@code plan} uses, and {@code Guard} judges what that finds. The vote, the look ahead before
 * staging and {@code plan --live} all ask there, so they agree.
 *
 * <p>In a plan of format 2, a type change moved its column to the end of the table. The package
 * {@code moved} does the same for a node or a tenant that catches up on such a version.
 *
 * <p>An online action takes a symbol of {@code ActionKind}, a branch in {@code ClauseActions}, a
 * need in {@code OnlineTable}, and a case in {@code it/src/test/resources/online/cases.txt}. {@code
 * EqualsPsqlTest} compares each case with {@code psql}, and fails if its transaction reads a row. A
 * new kind of object that hangs on a table takes its statements in {@code blueprint.sql}, an entry
 * among the known dependents in {@code obstacles.sql}, and a choice in {@code RandomTables}.
 */
@NullMarked
package dev.lockstep.online;

import org.jspecify.annotations.NullMarked;
