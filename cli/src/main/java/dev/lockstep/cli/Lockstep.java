package dev.lockstep.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.alone.HeadStart;
import dev.lockstep.client.ClientOptions;
import dev.lockstep.command.migrate.CaptureCommand;
import dev.lockstep.command.migrate.MigrateCommand;
import dev.lockstep.command.migrate.UndoCommand;
import dev.lockstep.command.node.DoctorCommand;
import dev.lockstep.command.node.DriftCommand;
import dev.lockstep.command.node.NodeCommand;
import dev.lockstep.command.node.NodesCommand;
import dev.lockstep.command.plan.PlanCommand;
import dev.lockstep.command.process.BackupCommand;
import dev.lockstep.command.process.BrokerCommand;
import dev.lockstep.command.process.DemoCommand;
import dev.lockstep.command.process.DevCommand;
import dev.lockstep.command.process.RebuildCommand;
import dev.lockstep.command.process.RestoreCommand;
import dev.lockstep.command.process.ServerCommand;
import dev.lockstep.command.process.TokenCommand;
import dev.lockstep.command.process.WorkerCommand;
import dev.lockstep.command.replay.ReplayCommand;
import dev.lockstep.command.saga.ApproveCommand;
import dev.lockstep.command.saga.BackfillCommand;
import dev.lockstep.command.saga.CancelCommand;
import dev.lockstep.command.saga.ListCommand;
import dev.lockstep.command.saga.StatusCommand;
import dev.lockstep.command.saga.SubmitCommand;
import dev.lockstep.command.saga.WaitCommand;
import dev.lockstep.command.saga.WatchCommand;
import dev.lockstep.command.tenant.TenantCommand;
import dev.lockstep.input.Durations;
import dev.lockstep.input.Problem;
import dev.lockstep.input.Secrets;
import dev.lockstep.output.Exit;
import dev.lockstep.output.Output;
import dev.lockstep.output.Stop;
import dev.lockstep.terminal.Terminal;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.OutputStreamWriter;
import java.io.PrintWriter;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.TypeConversionException;
import picocli.CommandLine.UnmatchedArgumentException;

/** The entry point. */
@CommandLine.Command(
    name = "lockstep",
    description =
        "Applies a SQL script to a fleet of PostgreSQL databases: to all of them, or to none.",
    synopsisSubcommandLabel = "COMMAND",
    mixinStandardHelpOptions = true,
    scope = ScopeType.INHERIT,
    sortOptions = false,
    versionProvider = Lockstep.Version.class)
public final class Lockstep {
  /** The driver's own log would print parts of a URL that it cannot read. */
  private static final java.util.logging.Logger DRIVER_LOG =
      java.util.logging.Logger.getLogger("org.postgresql");

  static {
    DRIVER_LOG.setLevel(java.util.logging.Level.OFF);
  }

  private static final List<Class<?>> COMMANDS =
      List.of(
          DemoCommand.class,
          DevCommand.class,
          ServerCommand.class,
          WorkerCommand.class,
          BrokerCommand.class,
          BackupCommand.class,
          RestoreCommand.class,
          RebuildCommand.class,
          TokenCommand.class,
          PlanCommand.class,
          SubmitCommand.class,
          CaptureCommand.class,
          MigrateCommand.class,
          UndoCommand.class,
          StatusCommand.class,
          WaitCommand.class,
          ListCommand.class,
          CancelCommand.class,
          ApproveCommand.class,
          BackfillCommand.class,
          ReplayCommand.class,
          NodesCommand.class,
          NodeCommand.class,
          TenantCommand.class,
          DriftCommand.class,
          DoctorCommand.class,
          WatchCommand.class,
          CompletionCommand.class);

  static final class Version implements CommandLine.IVersionProvider {
    @Override
    public String[] getVersion() {
      return new String[] {"lockstep " + Lockstep.class.getPackage().getImplementationVersion()};
    }
  }

  private Lockstep() {}

  public static void main(String[] arguments) {
    // picocli would search every jar for Groovy, and load each type that it can convert.
    System.setProperty("picocli.disable.closures", "true");
    // It would warn that it has replayed what other threads logged while it was starting.
    System.setProperty("slf4j.internal.verbosity", "ERROR");
    System.setProperty("picocli.converters.excludes", "java\\.(sql|time)\\..*");
    HeadStart.takeFor(arguments);
    System.exit(run(writer(FileDescriptor.out), writer(FileDescriptor.err), arguments));
  }

  /** Runs one command, and returns its exit code. */
  public static int run(PrintWriter out, PrintWriter err, String... arguments) {
    // What follows two dashes may be another program's command.
    boolean json =
        Stream.of(arguments)
            .takeWhile(argument -> !argument.equals("--"))
            .anyMatch("--json"::equals);
    CommandLine lockstep =
        commands(arguments.length == 0 ? "" : arguments[0])
            .setOut(out)
            .setErr(err)
            .setExpandAtFiles(false)
            .registerConverter(Duration.class, converter(Durations::parse))
            .registerConverter(InetSocketAddress.class, converter(Lockstep::address))
            .setParameterExceptionHandler(
                (error, all) ->
                    report(
                        usage(error),
                        new Terminal(error.getCommandLine().getCommandSpec(), json),
                        json))
            .setExecutionExceptionHandler(
                (error, command, parsed) -> {
                  if (!(error instanceof Problem)) {
                    error.printStackTrace(err);
                  }
                  return report(
                      error instanceof Problem problem
                          ? Stop.of(problem)
                          : new Stop(Exit.FAILED, String.valueOf(error.getMessage()), null),
                      terminal(command, json),
                      json);
                });
    if (arguments.length == 0) {
      lockstep.usage(err);
      return Exit.REFUSED;
    }
    return lockstep.execute(arguments);
  }

  /**
   * Reading every command's options would be much of a short command's time, so only the named one
   * is read.
   */
  private static CommandLine commands(String named) {
    CommandLine lockstep = new CommandLine(new Lockstep());
    List<Class<?>> chosen =
        COMMANDS.stream()
            .filter(
                command ->
                    command.getSimpleName().equalsIgnoreCase(named + "Command")
                        && command != CompletionCommand.class)
            .toList();
    (chosen.isEmpty() ? COMMANDS : chosen).forEach(lockstep::addSubcommand);
    return lockstep;
  }

  private static Stop usage(ParameterException error) {
    String message = Secrets.mask(String.valueOf(error.getMessage()));
    if (error instanceof UnmatchedArgumentException unmatched
        && !unmatched.isUnknownOption()
        && error.getCommandLine().getParent() == null) {
      message =
          "unknown command"
              + unmatched.getSuggestions().stream()
                  .findFirst()
                  .map(near -> "; did you mean " + near + "?")
                  .orElse("");
    }
    if (error instanceof UnmatchedArgumentException unmatched
        && error.getCommandLine().getCommandSpec().findOption("--server") != null
        && unmatched.getUnmatched().stream()
            .anyMatch(word -> word.matches("(?s)--(node|config)(=.*)?"))) {
      message = "this command needs a server, so it does not go with --node or --config";
    }
    return new Stop(
        Exit.REFUSED,
        message + " (see " + error.getCommandLine().getCommandSpec().qualifiedName() + " --help)",
        null);
  }

  private static Output terminal(CommandLine command, boolean json) {
    return command.getMixins().values().stream()
        .filter(ClientOptions.class::isInstance)
        .map(options -> ((ClientOptions) options).output())
        .findFirst()
        .orElseGet(() -> new Terminal(command.getCommandSpec(), json));
  }

  private static int report(Stop stop, Output output, boolean json) {
    output.progress("lockstep: " + stop.getMessage() + stop.source);
    if (json) {
      output.result(stop.document, document -> "");
    }
    return stop.exit;
  }

  private static InetSocketAddress address(String text) {
    Matcher form = Pattern.compile("(.+):(\\d{1,5})").matcher(text);
    if (!form.matches() || Integer.parseInt(form.group(2)) > 65_535) {
      throw new Problem("an address is written HOST:PORT, like 127.0.0.1:7420");
    }
    InetSocketAddress address =
        new InetSocketAddress(form.group(1), Integer.parseInt(form.group(2)));
    if (address.isUnresolved()) {
      throw new Problem("unknown host " + form.group(1));
    }
    return address;
  }

  private static <T> CommandLine.ITypeConverter<T> converter(Function<String, T> parser) {
    return text -> {
      try {
        return parser.apply(text);
      } catch (Problem e) {
        throw new TypeConversionException(e.getMessage());
      }
    };
  }

  private static PrintWriter writer(FileDescriptor stream) {
    return new PrintWriter(new OutputStreamWriter(new FileOutputStream(stream), UTF_8), true);
  }
}
