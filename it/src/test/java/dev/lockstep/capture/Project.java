package dev.lockstep.capture;

import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.embedded.Programs;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Needs;
import dev.lockstep.harness.Unchecked;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** An application's folder, with the command that migrates it. */
public final class Project {
  private static final String DJANGO_SETTINGS =
      """
      import os
      SECRET_KEY = 'none'
      USE_TZ = True
      TIME_ZONE = 'UTC'
      DEFAULT_AUTO_FIELD = 'django.db.models.AutoField'
      INSTALLED_APPS = [%s'shop']
      DATABASES = {'default': {'ENGINE': 'django.db.backends.postgresql', 'NAME': os.environ['PGDATABASE']}}
      """;

  private static final String ALEMBIC_ENV =
      """
      import logging, os
      from alembic import context
      from sqlalchemy import create_engine
      logging.basicConfig()
      logging.getLogger('alembic').setLevel(logging.INFO)
      with create_engine(os.environ['DATABASE_URL'].replace('postgresql:', 'postgresql+psycopg:')).connect() as connection:
          context.configure(connection=connection)
          with context.begin_transaction():
              context.run_migrations()
      """;

  private static final String RAKEFILE =
      """
      require 'logger'
      require 'rails'
      require 'active_record/railtie'
      class Shop < Rails::Application
        config.root = __dir__
        config.eager_load = false
        config.logger = Logger.new(nil)
      end
      Rails.application.load_tasks
      """;

  final Path root = Unchecked.get(() -> Files.createDirectories(Cluster.folder()));
  public final Path captured = root.resolve("captured");
  private final String command;
  private String last = "";
  private int migrations;

  /** {@code command} is for the shell, in the project's folder. */
  Project(String command) {
    this.command = command;
  }

  public static Project django(String... contrib) {
    Project project =
        new Project(python("django") + " -m django migrate --settings settings --pythonpath .");
    project.write(
        "settings.py",
        DJANGO_SETTINGS.formatted(
            Stream.of(contrib)
                .map(app -> "'django.contrib." + app + "', ")
                .collect(Collectors.joining())));
    project.write("shop/models.py", "");
    project.write("shop/migrations/__init__.py", "");
    return project.write("shop/__init__.py", "");
  }

  /** {@code code} stands before the class, and {@code operations} are its list. */
  public Project djangoMigration(String name, String code, String operations) {
    String own = "%04d_%s".formatted(++migrations, name);
    write(
        "shop/migrations/" + own + ".py",
        "import uuid\nfrom django.db import migrations, models\n%s\nclass Migration(migrations.Migration):\n    atomic = %s\n    dependencies = [%s]\n    operations = [%s]\n"
            .formatted(
                code,
                operations.contains("Concurrently") ? "False" : "True",
                last.isEmpty() ? "" : "('shop', '" + last + "')",
                operations));
    last = own;
    return this;
  }

  static Project alembic() {
    return new Project(python("alembic") + " -m alembic upgrade heads")
        .write("alembic.ini", "[alembic]\nscript_location = db\n")
        .write("db/env.py", ALEMBIC_ENV);
  }

  /** {@code parents} is Python. */
  Project revision(String id, String parents, String message, String body) {
    return write(
        "db/versions/" + id + ".py",
        "'%s'\nimport datetime, decimal, uuid\nimport sqlalchemy as sa\nfrom alembic import op\nrevision = '%s'\ndown_revision = %s\ndef upgrade():\n%s"
            .formatted(message, id, parents, body.indent(4)));
  }

  static Project knex() {
    Path knex =
        Path.of(requireNonNullElse(System.getenv("NODE_PATH"), "/nonexistent"), "knex/bin/cli.js");
    Needs.that(Files.exists(knex), "knex and pg under NODE_PATH");
    Project project = new Project("node " + knex + " migrate:latest");
    Unchecked.run(
        () ->
            Files.createSymbolicLink(
                project.root.resolve("node_modules"), knex.getParent().getParent().getParent()));
    return project.write(
        "knexfile.js", "module.exports = {client: 'pg', connection: process.env.DATABASE_URL}");
  }

  Project knexMigration(String name, String body) {
    return write(
        "migrations/%d_%s.js".formatted(20270100 + ++migrations, name),
        "exports.up = async knex => {\n" + body + "\n}\nexports.down = async () => {}");
  }

  static Project rails() {
    Needs.that(
        succeeds("ruby", "-e", "%w[railties activerecord pg rake].each { |name| gem name }"),
        "Ruby with Rails and pg");
    return new Project("rake db:migrate")
        .write("Rakefile", RAKEFILE)
        .write("config/environment.rb", "Rails.application.initialize!");
  }

  Project railsMigration(String name, String className, String body) {
    return write(
        "db/migrate/%d_%s.rb".formatted(20270101000000L + ++migrations, name),
        "class " + className + " < ActiveRecord::Migration[6.1]\n" + body + "\nend\n");
  }

  /** One whose command is psql with this script, which goes on after an error. */
  static Project psql(String script) {
    return new Project(Needs.program("psql") + " -Xq -f script.sql").write("script.sql", script);
  }

  static String python(String module) {
    String python = requireNonNullElse(System.getenv("LOCKSTEP_PYTHON"), "python3");
    Needs.that(
        succeeds(
            python,
            "-c",
            "from importlib.util import find_spec; assert find_spec('psycopg') and find_spec('"
                + module
                + "')"),
        "a Python with psycopg and " + module + ", on the PATH or in LOCKSTEP_PYTHON");
    return python;
  }

  private static boolean succeeds(String... command) {
    return Unchecked.get(() -> Programs.run(List.of(command))).succeeded();
  }

  Project write(String name, String text) {
    Path file = root.resolve(name);
    Unchecked.run(
        () ->
            Files.writeString(
                Files.createDirectories(file.getParent()).resolve(file.getFileName()), text));
    return this;
  }

  Cli capture(String... flags) {
    return Cli.run(captureArguments(flags));
  }

  public String[] captureArguments(String... flags) {
    return Cli.join(
        Cli.join(new String[] {"capture", captured.toString()}, flags),
        "--",
        "sh",
        "-c",
        "cd " + root + " && " + command);
  }

  /** A capture that must succeed. */
  public Cli captures(String... flags) {
    Cli run = capture(flags);
    assertThat(run.exit()).as(run.toString()).isZero();
    return run;
  }

  List<String> files() {
    return Files.exists(captured)
        ? Stream.of(captured.toFile().list()).sorted().toList()
        : List.of();
  }

  /** The text of the one file that has this in its name. */
  String file(String part) {
    List<String> names = files().stream().filter(name -> name.contains(part)).toList();
    assertThat(names).hasSize(1);
    return Unchecked.get(() -> Files.readString(captured.resolve(names.get(0))));
  }

  /** Runs the framework itself, and returns what it prints. */
  public String migrate(Database database, String schema) {
    String url = database.url().replace("postgres:/", "postgresql:/");
    Programs.Result result =
        Unchecked.get(
            () ->
                Programs.run(
                    List.of(
                        "env",
                        "DATABASE_URL=" + url,
                        "PGHOST=127.0.0.1",
                        "PGPORT=" + database.server().port(),
                        "PGUSER=" + Cluster.ROLE,
                        "PGDATABASE=" + database.name(),
                        "PGOPTIONS=-c search_path=" + schema,
                        "sh",
                        "-c",
                        "cd " + root + " && " + command)));
    assertThat(result.succeeded()).as(result.output()).isTrue();
    return result.output();
  }

  /**
   * Applies the files to the fleet and the framework to the twin. They must then be alike, and the
   * framework must find nothing pending.
   */
  void assertLike(Database twin, Fleet fleet, String... flags) {
    Cli run = fleet.run(Cli.join(new String[] {"migrate", captured.toString()}, flags));
    assertThat(run.exit()).as(run.toString()).isZero();
    migrate(twin, "public");
    String expected = comparable(twin);
    fleet.nodes.forEach(node -> assertThat(comparable(node)).isEqualTo(expected));
    migrate(fleet.node(0), "public");
    assertThat(comparable(fleet.node(0))).isEqualTo(expected);
  }

  /** Without the times at which migrations have run, and the environment that Rails notes. */
  private static String comparable(Database database) {
    return database
        .dump()
        .replaceAll("(?m)^environment\t.*\\n", "")
        .replaceAll("20[2-9]\\d-\\d\\d-\\d\\d [\\d:.]+", "now");
  }
}
