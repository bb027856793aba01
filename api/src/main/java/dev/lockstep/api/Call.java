package dev.lockstep.api;

import static java.util.Objects.requireNonNull;

import dev.lockstep.flow.Subject;
import dev.lockstep.follow.Client;
import dev.lockstep.input.Problem;
import dev.lockstep.log.Threads;
import dev.lockstep.output.Exit;
import dev.lockstep.output.Output;
import dev.lockstep.serverless.OneRun;
import dev.lockstep.serverless.RunRequest;
import dev.lockstep.serverless.Use;
import dev.lockstep.setup.Services;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One call of the library: a run without a server, whose report becomes a result or an exception.
 */
final class Call {
  /** What a call does. Its result is asked for once the run has ended well. */
  interface Work<T> {
    Supplier<T> run(Call call);
  }

  interface WorkOnFiles<T> {
    Supplier<T> run(Call call, Subject subject);
  }

  private final Settings settings;
  private final Hearing output;
  private @Nullable OneRun run;
  private int exit = Exit.DONE;

  Call(Settings settings) {
    this.settings = settings;
    output = new Hearing(settings.listeners());
  }

  OneRun run() {
    return requireNonNull(run);
  }

  Client client() {
    return run().client();
  }

  Output output() {
    return output;
  }

  List<String> warnings() {
    return List.copyOf(output.warnings);
  }

  /** For a flow that has ended with this exit code, and has told its report. */
  <T> Supplier<T> later(int flowExit, Function<dev.lockstep.flow.MigrateResult, T> result) {
    exit = flowExit;
    return () -> result.apply(requireNonNull(output.report));
  }

  <T> T withFiles(Use use, WorkOnFiles<T> work) {
    try (Locations locations = new Locations(settings.classLoader())) {
      Subject subject =
          new Subject(locations.open(settings.locations()), settings.reading(), settings.history());
      return perform(use, same -> work.run(this, subject));
    } catch (Problem problem) {
      throw LockstepException.of(problem);
    }
  }

  <T> T perform(Use use, Work<T> work) {
    return Threads.confined(
        () -> {
          Services services = new Services();
          try {
            if (Thread.currentThread().isInterrupted()) {
              throw new Problem("Lockstep is stopping");
            }
            return performWith(services, use, work);
          } catch (Problem problem) {
            throw Thread.currentThread().isInterrupted()
                ? LockstepException.interrupted(problem)
                : LockstepException.of(problem);
          } finally {
            // Cancelling what is under way, and cleaning up after it, must be able to wait.
            boolean interrupted = Thread.interrupted();
            services.close();
            if (interrupted) {
              Thread.currentThread().interrupt();
            }
          }
        });
  }

  private <T> T performWith(Services services, Use use, Work<T> work) {
    List<Supplier<T>> result = new ArrayList<>();
    RunRequest request =
        new RunRequest(
            settings.fleet().discovered(),
            use,
            null,
            settings.without(),
            settings.options().mayLeaveOut(),
            Client.deadline(settings.timeout()));
    int ending =
        OneRun.perform(
            services,
            request,
            output,
            begun -> {
              run = begun;
              result.add(work.run(this));
              return exit;
            });
    if (exit != Exit.DONE) {
      throw LockstepException.of(exit, requireNonNull(output.report), output.words.get());
    }
    if (ending != Exit.DONE) {
      throw LockstepException.leftBehind(run().tenantsLeftBehind(), requireNonNull(output.report));
    }
    return result.get(0).get();
  }
}
