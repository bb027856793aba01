package dev.lockstep.probe;

import dev.lockstep.schemas.Probe;
import dev.lockstep.schemas.Question;
import dev.lockstep.schemas.Tenancy;
import dev.lockstep.schemas.Work;
import dev.lockstep.state.FleetView;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A fleet whose nodes can be asked: through the log, or directly where there is no server. */
public interface Inquirer {
  /** The fields of a probe that its asker chooses. */
  record Inquiry(
      Question question,
      List<String> arguments,
      List<String> roles,
      @Nullable String tenant,
      String key,
      List<Work> works) {
    Inquiry(
        Question question, List<String> arguments, List<String> roles, @Nullable String tenant) {
      this(question, arguments, roles, tenant, "", List.of());
    }

    public Probe probe(String token, List<String> workers, @Nullable Tenancy tenancy) {
      return Probe.newBuilder()
          .setToken(token)
          .setQuestion(question)
          .setArguments(arguments)
          .setRoles(roles)
          .setWorkers(workers)
          .setTenancy(tenancy)
          .setTenant(tenant)
          .setKey(key)
          .setWorks(works)
          .build();
    }
  }

  /** Runs a query on a view that must not outlive the call. */
  <T> T query(Function<FleetView, T> query);

  /** The answers by node. Whoever has not answered when the time is up is absent. */
  Map<String, Object> ask(List<String> nodes, Inquiry inquiry, Duration patience);
}
