package dev.lockstep.oracle;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/** Random scripts over a few names, so that many clash with the schema and many do not. */
final class RandomScripts {
  static final String FAIL_ON_ONE_NODE = "SELECT gate()";

  private static final List<String> ORDINARY =
      List.of(
          "DROP TABLE t0 CASCADE; CREATE TABLE t0 (c0 int, c1 int, c2 int)",
          "ALTER TABLE t0 RENAME TO t; ALTER TABLE t1 RENAME TO t0; ALTER TABLE t RENAME TO t1",
          "ALTER TABLE $t ADD COLUMN IF NOT EXISTS $c int DEFAULT $n",
          "ALTER TABLE $t DROP COLUMN $c",
          "ALTER TABLE $t ALTER $c TYPE bigint",
          "ALTER TABLE $t ALTER $c SET NOT NULL",
          "ALTER TABLE $t ADD CHECK ($c < 4)",
          "CREATE INDEX $i ON $t ($c)",
          "DROP INDEX IF EXISTS $i",
          "CREATE OR REPLACE VIEW $v AS SELECT $c FROM $t",
          "DROP VIEW IF EXISTS $v",
          "INSERT INTO $t ($c) VALUES ($n)",
          "INSERT INTO $t (c0, c1) VALUES ($n, $n)",
          "UPDATE $t SET $c = $n",
          "DELETE FROM $t WHERE $c = $n");
  private static final List<String> CONCURRENT =
      List.of(
          "CREATE INDEX CONCURRENTLY ON $t ($c)",
          "CREATE INDEX CONCURRENTLY $i ON $t ($c)",
          "CREATE UNIQUE INDEX CONCURRENTLY IF NOT EXISTS $i ON $t ($c)",
          "DROP INDEX CONCURRENTLY $i",
          "DROP INDEX CONCURRENTLY IF EXISTS $i");

  private RandomScripts() {}

  /** Each script is a list of statements. */
  static List<List<String>> generate(long seed, int count) {
    Random random = new Random(seed);
    List<List<String>> scripts = new ArrayList<>();
    scripts.add(
        List.of(
            "CREATE TABLE t0 (c0 int, c1 int, c2 int)",
            "CREATE TABLE t1 (c0 int, c1 int, c2 int)"));
    while (scripts.size() < count) {
      List<String> script = new ArrayList<>();
      random
          .ints(Math.max(0, random.nextInt(5) - 2), 0, CONCURRENT.size())
          .boxed()
          .toList()
          .forEach(i -> script.add(fill(CONCURRENT.get(i), random)));
      random
          .ints(script.isEmpty() ? 1 + random.nextInt(2) : random.nextInt(2), 0, ORDINARY.size())
          .boxed()
          .toList()
          .forEach(i -> script.add(fill(ORDINARY.get(i), random)));
      if (random.nextInt(8) == 0) {
        script.add(FAIL_ON_ONE_NODE);
      }
      scripts.add(script);
    }
    return scripts;
  }

  /** Drops scripts, then statements, for as long as the sequence still fails. */
  static List<List<String>> shrink(
      List<List<String>> scripts, Predicate<List<List<String>>> fails) {
    List<List<String>> smallest = scripts;
    for (int i = scripts.size() - 1; i >= 0; i--) {
      List<List<String>> without = new ArrayList<>(smallest);
      without.remove(i);
      smallest = fails.test(without) ? without : smallest;
    }
    for (int i = 0; i < smallest.size(); i++) {
      for (int j = smallest.get(i).size() - 1; j >= 0 && smallest.get(i).size() > 1; j--) {
        List<List<String>> without = new ArrayList<>(smallest);
        without.set(i, new ArrayList<>(smallest.get(i)));
        without.get(i).remove(j);
        smallest = fails.test(without) ? without : smallest;
      }
    }
    return smallest;
  }

  private static String fill(String template, Random random) {
    return Pattern.compile("\\$(\\w)")
        .matcher(template)
        .replaceAll(
            slot ->
                slot.group(1).equals("n")
                    ? "" + random.nextInt(5)
                    : slot.group(1) + random.nextInt(slot.group(1).equals("t") ? 2 : 3));
  }
}
