package dev.lockstep.tasks;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.catalog.Catalog;
import dev.lockstep.connection.Db;
import dev.lockstep.connection.NodeUrl;
import dev.lockstep.events.Ignored;
import dev.lockstep.events.Problem;
import dev.lockstep.ledger.Ledger;
import dev.lockstep.schemas.Excuse;
import dev.lockstep.schemas.Inventory;
import dev.lockstep.schemas.Item;
import dev.lockstep.schemas.Probe;
import dev.lockstep.schemas.Question;
import dev.lockstep.session.Diagnosis;
import dev.lockstep.session.Fence;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import org.apache.avro.specific.SpecificRecord;

/** Answers a probe about the schema. */
final class Inventories {
  private Inventories() {}

  /** Answers a probe on a connection of its own, so that it need not wait for an index build. */
  static SpecificRecord answer(Ledger ledger, NodeUrl url, Fence fence, Probe probe) {
    try (Db db = fence.visit(url, url.database(), Duration.ofSeconds(150))) {
      db.execute(Catalog.PINNED);
      long version = ledger.version(db);
      List<Item> items = Catalog.read(db, new Ignored(probe.getArguments()), probe.getRoles());
      return ledger.version(db) != version
          ? new Excuse("a saga committed meanwhile", true)
          : new Inventory(
              version,
              db.majorVersion(),
              Catalog.digest(items),
              probe.getQuestion() == Question.ITEMS ? items : List.of());
    } catch (SQLException e) {
      // An object that is dropped while it is being read gives an internal error.
      return new Excuse(
          Diagnosis.message(e),
          Set.of("55P03", "XX000", "42P01").contains(requireNonNullElse(e.getSQLState(), "")));
    } catch (Fence.Lost e) {
      throw e;
    } catch (Problem e) {
      return new Excuse(String.valueOf(e.getMessage()), false);
    }
  }
}
