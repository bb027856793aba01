package dev.lockstep.spring;

import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.springframework.context.ApplicationContext;
import org.springframework.core.env.Environment;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/** The database of the application's own data source. */
record OwnDatabase(String url, @Nullable String user, @Nullable String password) {
  static final String NODE = "default";

  /**
   * What Testcontainers and Docker Compose supply in the place of the properties. Boot 4 has moved
   * it.
   */
  private static final List<String> DETAILS =
      List.of(
          "org.springframework.boot.autoconfigure.jdbc.JdbcConnectionDetails",
          "org.springframework.boot.jdbc.autoconfigure.JdbcConnectionDetails");

  static Optional<OwnDatabase> of(ApplicationContext context) {
    for (String name : DETAILS) {
      if (ClassUtils.isPresent(name, context.getClassLoader())) {
        Class<?> type = ClassUtils.resolveClassName(name, context.getClassLoader());
        Object details = context.getBeanProvider(type).getIfUnique();
        if (details != null) {
          return Optional.ofNullable(get(type, details, "getJdbcUrl"))
              .map(
                  url ->
                      new OwnDatabase(
                          url,
                          get(type, details, "getUsername"),
                          get(type, details, "getPassword")));
        }
      }
    }
    Environment properties = context.getEnvironment();
    return Optional.ofNullable(properties.getProperty("spring.datasource.url"))
        .map(
            url ->
                new OwnDatabase(
                    url,
                    properties.getProperty("spring.datasource.username"),
                    properties.getProperty("spring.datasource.password")));
  }

  private static @Nullable String get(Class<?> type, Object details, String getter) {
    return (String) ReflectionUtils.invokeMethod(ClassUtils.getMethod(type, getter), details);
  }

  @Override
  public String toString() {
    return NODE;
  }
}
