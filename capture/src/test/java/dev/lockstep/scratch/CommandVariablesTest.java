package dev.lockstep.scratch;

import static org.assertj.core.api.Assertions.assertThat;

import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.function.ToIntFunction;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class CommandVariablesTest {
  private static Map<String, String> given(Map<String, String> own) {
    return given(own, variable -> 2);
  }

  private static Map<String, String> given(Map<String, String> own, ToIntFunction<String> ports) {
    ScratchServer server =
        new ScratchServer(InetSocketAddress.createUnresolved("127.0.0.1", 1), "pw", Path.of(""));
    return CommandVariables.of(own, server, ports, Path.of("empty"));
  }

  @Test
  void eachDatabaseGetsAPortOfItsOwn() {
    Map<String, String> variables =
        given(
            Map.of(
                "DATABASE_URL",
                "postgres://app@eu/shop",
                "ADMIN_URL",
                "postgresql://admin:pw@eu/shop?sslmode=require",
                "CACHE_URL",
                "postgres://app@eu/cache",
                "QUEUE_DB_PORT",
                "5433"),
            Map.of("DATABASE_URL", 2, "CACHE_URL", 3, "QUEUE_DB_PORT", 4)::get);
    assertThat(variables.get("ADMIN_URL")).contains(":2/");
    assertThat(variables.get("CACHE_URL")).contains(":3/");
    assertThat(variables).containsEntry("PGPORT", "2").containsEntry("QUEUE_DB_PORT", "4");
  }

  @Test
  void nothingLeadsToARealNode() {
    Map<String, String> own = new HashMap<>();
    Stream.of(
            "PGHOSTADDR",
            "PGSERVICE",
            "PGPASSWORD",
            "PGOPTIONS",
            "LOCKSTEP_TOKEN",
            "DB_HOST",
            "SHOP_POSTGRES_PASSWORD",
            "database__host")
        .forEach(name -> own.put(name, "real"));
    own.put("EU_URL", "postgres://deploy:real@real/shop");
    own.put("SPRING", "jdbc:postgresql://real/shop");
    own.put("MAVEN_OPTS", "-Xmx1g -Dflyway.url=jdbc:postgresql://real/shop?user=a&password=real");
    own.put("SERVICES", "{\"uri\": \"postgres://a:real@real,real/shop\"}");
    own.put("DSN", "host=real dbname=shop");
    own.put("DOTNET", "Server=real;Database=shop");
    own.put("DATABASE_URL", "mysql://real/shop");
    assertThat(given(own).toString()).doesNotContain("real");
  }

  @Test
  void aUrlKeepsItsDriverAndOtherVariablesStay() {
    assertThat(
            given(
                Map.of(
                    "DATABASE_URL",
                    "postgresql+asyncpg://real/shop",
                    "PGP_KEY",
                    "k",
                    "REDIS_HOST",
                    "r")))
        .containsEntry(
            "DATABASE_URL", "postgresql+asyncpg://lockstep_capture:pw@127.0.0.1:2/lockstep_capture")
        .containsEntry("PGP_KEY", "k")
        .containsEntry("REDIS_HOST", "r");
  }

  @Test
  void theUsualVariablesOutrankThoseOfAFile() {
    assertThat(given(Map.of()))
        .containsEntry("DB_HOST", "127.0.0.1")
        .containsEntry("POSTGRES_PORT", "2")
        .containsEntry("PGPASSFILE", "empty");
  }
}
