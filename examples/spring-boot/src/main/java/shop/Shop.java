package shop;

import dev.lockstep.api.Lockstep;
import jakarta.persistence.EntityManager;
import org.springframework.boot.CommandLineRunner;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.Bean;
import org.springframework.jdbc.core.JdbcTemplate;

@SpringBootApplication
public class Shop {
  public static void main(String[] arguments) {
    SpringApplication.run(Shop.class, arguments);
  }

  /** It reads a table while the beans are still being made. */
  @Bean
  Integer productsAtStart(JdbcTemplate database) {
    return database.queryForObject("SELECT count(*) FROM product", Integer.class);
  }

  @Bean
  CommandLineRunner report(EntityManager entities, Lockstep lockstep) {
    return arguments ->
        System.out.println(
            entities.find(Product.class, 1L).name + ", at version " + lockstep.info().version());
  }
}
