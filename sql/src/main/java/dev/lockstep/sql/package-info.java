/**
 * Reads a script once, into typed statements. Tokens are not seen outside this package.
 *
 * <p>To teach the grammar a statement, give it a record under {@code Command}, with its {@code
 * Effects}, and read it in {@code Grammar}. Then add an example to {@code
 * it/src/test/resources/forms/forms.sql}. {@code ParserAgreementTest} compares each record with the
 * tree of PostgreSQL's own parser. To run it on your own folders of SQL files too, give {@code
 * -Dlockstep.corpus=DIR}.
 */
@NullMarked
package dev.lockstep.sql;

import org.jspecify.annotations.NullMarked;
