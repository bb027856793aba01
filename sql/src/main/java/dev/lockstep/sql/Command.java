package dev.lockstep.sql;

/** What one statement says. */
public sealed interface Command
    permits Definition, InstanceCommand, RowCommand, SessionCommand, Maintenance, Command.Unknown {
  Effects effects();

  /** A statement that Lockstep cannot read, such as one with a syntax error. It may do anything. */
  record Unknown() implements Command {
    @Override
    public Effects effects() {
      return Effects.ALL;
    }
  }
}
