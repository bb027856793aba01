package dev.lockstep.harness;

import dev.lockstep.embedded.Postgres;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import javax.sql.ConnectionEvent;
import javax.sql.ConnectionEventListener;
import org.postgresql.ds.PGPooledConnection;

/**
 * A server that uses its connections to one database again, since opening one costs more than most
 * checks.
 */
public final class KeptConnections implements Postgres, AutoCloseable {
  private final Database original;
  private final Queue<PGPooledConnection> idle = new ConcurrentLinkedQueue<>();

  public KeptConnections(Database original) {
    this.original = original;
  }

  public Database database() {
    return new Database(this, original.name());
  }

  @Override
  public int port() {
    return original.server().port();
  }

  @Override
  public Connection connect(String database) throws SQLException {
    if (!database.equals(original.name())) {
      return original.server().connect(database);
    }
    PGPooledConnection kept = idle.poll();
    return (kept == null ? open() : kept).getConnection();
  }

  private PGPooledConnection open() {
    Connection connection = original.connect();
    PGPooledConnection pooled = new PGPooledConnection(connection, true);
    pooled.addConnectionEventListener(
        new ConnectionEventListener() {
          @Override
          public void connectionClosed(ConnectionEvent event) {
            Unchecked.run(() -> Database.execute(connection, "ROLLBACK; RESET ROLE; RESET ALL"));
            idle.add(pooled);
          }

          @Override
          public void connectionErrorOccurred(ConnectionEvent event) {}
        });
    return pooled;
  }

  @Override
  public void close() {
    idle.forEach(pooled -> Unchecked.run(pooled::close));
  }
}
