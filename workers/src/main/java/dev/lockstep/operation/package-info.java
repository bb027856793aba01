/**
 * A class for each statement that is staged or retired.
 *
 * <p>{@code CreateTablespace} is the smallest example. A new statement takes three pieces:
 *
 * <ul>
 *   <li><em>*A treatment.</em>* Add a branch to {@code Treatments.of} for the statement's record,
 *       with a new symbol of {@code Kind} in {@code plan.avdl}. The build fails until {@code
 *       Planner.needsEarlierStatements} says whether it may run ahead of ordinary statements.
 *   <li><em>*A class</em>* that implements {@code Operation}. Its {@code stage} runs before the
 *       transaction, and its {@code applyInTransaction} inside it. Its {@code leftoverType} says
 *       how to find and drop what has a generated name, which is all that the sweep and the
 *       compensation need. The build fails until {@code Operations.of} names the class.
 *   <li><em>*A test.</em>* Add a constant to {@code MatrixChange} with a script and a query of the
 *       catalogs. The fault matrix then cuts and cancels each of its requests.
 * </ul>
 *
 * <p>Some objects need more. Take the statement out of {@code Irreversibles} if that refuses it
 * today. List an object of the whole instance in {@code Traits.isServerWide}. If later staged
 * statements can name the object, {@code Step.referToStaged} must give them its temporary name.
 * Then add it to the table in docs/reference/scripts.md.
 */
@NullMarked
package dev.lockstep.operation;

import org.jspecify.annotations.NullMarked;
