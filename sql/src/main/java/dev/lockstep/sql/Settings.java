package dev.lockstep.sql;

import java.util.List;
import java.util.Locale;
import java.util.Optional;

/** Reads the statements that make settings. */
final class Settings {
  private Settings() {}

  static Command readSet(Cursor in) {
    if (in.take("constraints")) {
      return new SessionCommand.SetConstraints(in.take("all") ? List.of() : in.list(Cursor::name));
    }
    boolean local = in.take("local");
    if (!in.sees("session", "authorization") && !in.sees("session", "characteristics")) {
      in.take("session");
    }
    if (in.take("transaction")) {
      return in.sees("snapshot")
          ? new SessionCommand.Other()
          : new SessionCommand.SetTransaction(isUnusualMode(in.rest()));
    }
    String name = parameter(in);
    in.takeAny("to", "=");
    Phrase value = in.rest();
    boolean resets = value.isEmpty() || value.is(0, "default");
    return new SessionCommand.Setting(
        name,
        resets
            ? List.of()
            : value.split(",").stream()
                .map(item -> item.size() == 1 ? item.value(0) : item.text())
                .toList(),
        local);
  }

  static Command readReset(Cursor in) {
    return new SessionCommand.Setting(parameter(in), List.of(), false);
  }

  /** A query that is only a call of set_config with literals. */
  static Optional<Command> readCall(Phrase query) {
    Cursor in = new Cursor(query);
    if (!in.take("select", "set_config") && !in.take("select", "pg_catalog", ".", "set_config")) {
      return Optional.empty();
    }
    List<Phrase> arguments = in.anyParentheses().split(",");
    if (!in.isDone() || arguments.size() != 3) {
      return Optional.empty();
    }
    String name = arguments.get(0).value(0).toLowerCase(Locale.ROOT);
    Phrase value = arguments.get(1);
    // As migrate --schema puts its schema before the node's own.
    boolean prepends =
        name.equals("search_path")
            && value.size() == 9
            && value.is(
                1, "|", "|", "pg_catalog", ".", "current_setting", "(", "'search_path'", ")");
    if (!new Expression(arguments.get(0)).isString()
        || !new Expression(prepends ? value.at(0) : value).isString()
        || arguments.get(2).size() != 1
        || !arguments.get(2).isAny(0, "true", "false")) {
      return Optional.empty();
    }
    return Optional.of(
        new SessionCommand.Setting(name, List.of(value.value(0)), arguments.get(2).is(0, "true")));
  }

  static boolean isUnusualMode(Phrase modes) {
    return modes.says("serializable") || modes.says("repeatable") || modes.says("only");
  }

  private static String parameter(Cursor in) {
    if (in.take("time", "zone")) {
      return "timezone";
    } else if (in.take("session", "authorization")) {
      return "session_authorization";
    } else if (in.take("schema")) {
      return "search_path";
    } else if (in.take("names")) {
      return "client_encoding";
    }
    return String.join(".", in.name().parts()).toLowerCase(Locale.ROOT);
  }
}
