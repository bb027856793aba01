package dev.lockstep.gate;

import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Folders;
import dev.lockstep.harness.Unchecked;
import java.nio.file.Path;
import java.sql.Connection;
import java.util.List;
import java.util.stream.IntStream;

/**
 * A schema with rows, as the first file of a folder, for the statements that {@code plan} warns of.
 */
final class Sample {
  static final String SQL =
      """
      CREATE TABLE u (id int PRIMARY KEY);
      CREATE TABLE t (id int PRIMARY KEY, a int, b int NOT NULL, s varchar(10), r int4range, g int GENERATED ALWAYS AS (b + 1) STORED, CONSTRAINT proved CHECK (s IS NOT NULL AND b > 0));
      CREATE TABLE bare (a int, b int NOT NULL);
      CREATE TABLE p (k int NOT NULL, a int) PARTITION BY RANGE (k);
      CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (0) TO (1000);
      CREATE TABLE d (k int NOT NULL) PARTITION BY RANGE (k);
      CREATE TABLE d_rest PARTITION OF d DEFAULT;
      CREATE TABLE loose (k int NOT NULL, a int);
      CREATE DOMAIN positive AS int CHECK (VALUE > 0);
      CREATE DOMAIN anything AS int;
      CREATE TABLE typed (a anything);
      CREATE FUNCTION ticket() RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN 1; END';
      CREATE FUNCTION fixed() RETURNS int LANGUAGE plpgsql STABLE AS 'BEGIN RETURN 1; END';
      CREATE FUNCTION copy_a() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.c := NEW.a; RETURN NEW; END';
      INSERT INTO u SELECT generate_series(1, 100);
      INSERT INTO t SELECT id, id, id, 's', int4range(id, id + 1) FROM u;
      INSERT INTO bare SELECT id, id FROM u;
      INSERT INTO p SELECT id, id FROM u;
      INSERT INTO d SELECT id FROM u;
      INSERT INTO loose SELECT id + 1000, id FROM u;
      INSERT INTO typed SELECT id FROM u;
      CREATE INDEX t_a ON t (a);
      CREATE UNIQUE INDEX bare_a ON bare (a);
      CREATE UNIQUE INDEX bare_b ON bare (b);
      CREATE VIEW v AS SELECT id FROM u;
      CREATE MATERIALIZED VIEW m AS SELECT id FROM u;
      ALTER TABLE t ADD CONSTRAINT unproved CHECK (a > 0) NOT VALID;
      """;

  private Sample() {}

  /** Each further file follows a {@code ~~}. Returns the folder. */
  static String before(String files) {
    Path folder = Cluster.folder();
    List<String> all = List.of(Cli.join(new String[] {SQL}, files.split("~~", -1)));
    IntStream.range(0, all.size())
        .forEach(
            i -> Folders.add(folder, "V" + (i + 1) + "__x.sql | " + all.get(i).replace('\n', '~')));
    return folder.toString();
  }

  /** A tablespace inside the server's own folder. */
  static String tablespace(Database database) {
    String name = Cluster.name("space");
    Unchecked.run(
        () -> {
          try (Connection connection = database.connect()) {
            Database.execute(connection, "SET allow_in_place_tablespaces = on");
            Database.execute(
                connection,
                "CREATE TABLESPACE " + name + " OWNER " + Cluster.ROLE + " LOCATION ''");
          }
        });
    return name;
  }
}
