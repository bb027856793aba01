package dev.lockstep.spring;

import dev.lockstep.api.Configuration;
import dev.lockstep.api.Listener;
import dev.lockstep.api.Lockstep;
import java.util.Optional;
import javax.sql.DataSource;
import org.springframework.beans.factory.BeanFactoryUtils;
import org.springframework.beans.factory.InitializingBean;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.beans.factory.config.BeanFactoryPostProcessor;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Lazy;
import org.springframework.util.StringUtils;

/** Migrates before any {@code DataSource} is made, and so before whatever uses one. */
@AutoConfiguration
@ConditionalOnProperty(name = "lockstep.enabled", matchIfMissing = true)
@EnableConfigurationProperties(LockstepProperties.class)
public final class LockstepAutoConfiguration {
  private static final String MIGRATION = "lockstepMigration";

  /** Spring makes it. */
  LockstepAutoConfiguration() {}

  @Bean
  @ConditionalOnMissingBean
  Lockstep lockstep(
      LockstepProperties properties,
      ApplicationContext context,
      ObjectProvider<Listener> listeners,
      ObjectProvider<LockstepCustomizer> customizers) {
    Configuration configuration = Lockstep.configure();
    Optional.ofNullable(context.getClassLoader()).ifPresent(configuration::classLoader);
    properties.applyTo(configuration);
    Optional.ofNullable(properties.nodes())
        .ifPresent(
            nodes ->
                nodes.forEach(
                    (name, url) ->
                        configuration.node(name, url, properties.user(), properties.password())));
    listeners.orderedStream().forEach(configuration::listener);
    customizers.orderedStream().forEach(customizer -> customizer.customize(configuration));
    if (configuration.nodes().isEmpty() && !configuration.discovers()) {
      OwnDatabase.of(context)
          .ifPresent(
              database ->
                  configuration.node(
                      OwnDatabase.NODE,
                      database.url(),
                      properties.user() == null ? database.user() : properties.user(),
                      properties.user() == null ? database.password() : properties.password()));
    }
    return configuration.load();
  }

  @Bean(MIGRATION)
  @Lazy(false)
  InitializingBean migration(Lockstep lockstep, LockstepProperties properties) {
    return () -> {
      if (properties.migrateOnStart()) {
        lockstep.migrate();
      }
    };
  }

  /** Lockstep has connections of its own, so the data sources can wait for it. */
  @Bean
  static BeanFactoryPostProcessor lockstepBeforeDataSources() {
    return beans -> {
      for (String name : beans.getBeanNamesForType(DataSource.class, true, false)) {
        String own = BeanFactoryUtils.transformedBeanName(name);
        if (beans.containsBeanDefinition(own)) {
          BeanDefinition source = beans.getBeanDefinition(own);
          source.setDependsOn(StringUtils.addStringToArray(source.getDependsOn(), MIGRATION));
        }
      }
    };
  }
}
