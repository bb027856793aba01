package dev.lockstep.harness;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.log.Threads;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;

/**
 * Stands between a worker and PostgreSQL, and lets a test decide the fate of each request: the
 * protocol messages up to and including one that PostgreSQL answers.
 */
public final class Proxy implements AutoCloseable {
  /** What happens to a request. */
  public enum Fate {
    PASS,
    /** The connection is cut, and PostgreSQL never sees the request. */
    CUT_BEFORE,
    /** PostgreSQL gets the request and runs it, but the worker is cut off before any reply. */
    CUT_AFTER,
    /** The request is cut short after one of its statements, before the Sync that would end it. */
    CUT_WITHIN,
    /** PostgreSQL runs the request, and nothing more comes back on a connection that stays open. */
    GO_SILENT,
    /** pg_cancel_backend hits one of its statements, before that has had any effect. */
    CANCEL_AT_START,
    /** pg_cancel_backend is called until the reply comes. A quick statement often escapes it. */
    CANCEL_WHILE_RUNNING
  }

  /** Stands between the statements of a request, as the judge sees it. */
  public static final String SEPARATOR = "\0";

  private static final byte[] SELF_CANCEL =
      "DO $$ BEGIN PERFORM pg_catalog.pg_cancel_backend(pg_catalog.pg_backend_pid()), pg_catalog.pg_sleep(5); END $$\0"
          .getBytes(UTF_8);

  /** How many replies have said that a statement was cancelled. */
  public final AtomicInteger cancellations = new AtomicInteger();

  /** How many statements {@link Fate#CUT_WITHIN} and {@link Fate#CANCEL_AT_START} let through. */
  public volatile int delivered;

  private final Database target;
  private final ServerSocket listener;
  private final Set<Socket> sockets = ConcurrentHashMap.newKeySet();
  private volatile Function<String, Fate> judge = sql -> Fate.PASS;
  private volatile boolean unplugged;

  /** As the proxy of a hosted PostgreSQL does, so that it can route a cancel. */
  public volatile boolean makesUpPids;

  public Proxy(Database target) {
    this.target = target;
    listener = Unchecked.get(() -> new ServerSocket(0, 50, InetAddress.getLoopbackAddress()));
    spawn(
        () -> {
          while (true) {
            Socket client = listener.accept();
            spawn(() -> new Link(client).relayRequests());
          }
        });
  }

  public String url() {
    return target.url().replaceFirst(":\\d+/", ":" + listener.getLocalPort() + "/")
        + "?sslmode=disable";
  }

  /** The judge sees each request's SQL, and may block to hold it up. */
  public void judge(Function<String, Fate> next) {
    judge = next;
  }

  /** Holds up the first request that contains this text, until the result is closed. */
  public Hold hold(String text) {
    Hold hold = new Hold();
    judge(sql -> sql.contains(text) && hold.reached.complete(true) ? hold.fate.join() : Fate.PASS);
    return hold;
  }

  /** A request that is held up. */
  public static final class Hold {
    private final CompletableFuture<Boolean> reached = new CompletableFuture<>();
    private final CompletableFuture<Fate> fate = new CompletableFuture<>();

    public void awaitReached() {
      Wait.until("the request is held", reached::isDone);
    }

    public void release(Fate how) {
      fate.complete(how);
    }
  }

  /** While unplugged, the node is unreachable. */
  public void unplug(boolean off) {
    unplugged = off;
    if (off) {
      sockets.forEach(socket -> Unchecked.run(socket::close));
    }
  }

  @Override
  public void close() throws IOException {
    listener.close();
    unplug(true);
  }

  static void spawn(Unchecked.Body body) {
    Threads.daemon(
            "proxy",
            () -> {
              try {
                body.run();
              } catch (IOException | SQLException closed) {
                // One side has gone, and the other is closed with it.
              } catch (Exception e) {
                throw new IllegalStateException(e);
              }
            })
        .start();
  }

  private final class Link {
    private final Socket client;
    private final Map<String, String> statements = new HashMap<>();
    private volatile int pid;
    private volatile boolean answered;
    private volatile boolean silent;

    Link(Socket client) {
      this.client = client;
    }

    void relayRequests() throws IOException, SQLException {
      try (client;
          Socket server =
              new Socket(InetAddress.getLoopbackAddress(), URI.create(target.url()).getPort())) {
        sockets.add(client);
        if (unplugged) {
          return;
        }
        client.setTcpNoDelay(true);
        server.setTcpNoDelay(true);
        DataInputStream in = new DataInputStream(new BufferedInputStream(client.getInputStream()));
        int length = in.readInt();
        server
            .getOutputStream()
            .write(
                ByteBuffer.allocate(length).putInt(length).put(in.readNBytes(length - 4)).array());
        spawn(() -> relayReplies(server));
        while (true) {
          relayRequest(in, server.getOutputStream());
        }
      } finally {
        sockets.remove(client);
      }
    }

    private void relayRequest(DataInputStream in, OutputStream server)
        throws IOException, SQLException {
      ByteArrayOutputStream request = new ByteArrayOutputStream();
      StringJoiner sql = new StringJoiner(SEPARATOR);
      List<Integer> statementEnds = new ArrayList<>(List.of(0));
      char type;
      do {
        type = (char) in.readUnsignedByte();
        byte[] body = in.readNBytes(in.readInt() - 4);
        request.writeBytes(message(type, body));
        String[] texts = new String(body, UTF_8).split("\0", -1);
        if (type == 'P') {
          statements.put(texts[0], texts[1]);
        }
        if (type == 'B' || type == 'Q') {
          sql.add(type == 'B' ? statements.get(texts[1]) : texts[0]);
        }
        if (type == 'E' || type == 'Q') {
          statementEnds.add(request.size());
        }
      } while ("SQcpX".indexOf(type) < 0);
      Fate fate = sql.length() == 0 ? Fate.PASS : judge.apply(sql.toString());
      answered = false;
      switch (fate) {
        case PASS -> request.writeTo(server);
        case CUT_BEFORE -> client.close();
        case GO_SILENT -> {
          silent = true;
          request.writeTo(server);
        }
        case CUT_AFTER -> {
          client.close();
          request.writeTo(server);
        }
        case CUT_WITHIN -> {
          client.close();
          server.write(request.toByteArray(), 0, statementEnds.get(delivered));
        }
        case CANCEL_AT_START -> {
          server.write(request.toByteArray(), 0, statementEnds.get(delivered));
          server.write(message('Q', SELF_CANCEL));
        }
        case CANCEL_WHILE_RUNNING -> {
          try (Connection admin = target.connect()) {
            request.writeTo(server);
            while (!answered && !client.isClosed()) {
              Database.execute(admin, "SELECT pg_cancel_backend(" + pid + ")");
            }
          }
        }
      }
    }

    private void relayReplies(Socket server) throws IOException {
      try (client) {
        DataInputStream in = new DataInputStream(new BufferedInputStream(server.getInputStream()));
        OutputStream out = new BufferedOutputStream(client.getOutputStream());
        while (true) {
          char type = (char) in.readUnsignedByte();
          byte[] body = in.readNBytes(in.readInt() - 4);
          pid = type == 'K' ? ByteBuffer.wrap(body).getInt() : pid;
          if (type == 'K' && makesUpPids) {
            ByteBuffer.wrap(body).putInt(-pid);
          }
          if (type == 'E' && new String(body, UTF_8).contains("C57014")) {
            cancellations.incrementAndGet();
          }
          answered = answered || type == 'Z' || type == 'G';
          out.write(silent ? new byte[0] : message(type, body));
          if (in.available() == 0) {
            out.flush();
          }
        }
      }
    }

    private byte[] message(char type, byte[] body) {
      return ByteBuffer.allocate(body.length + 5)
          .put((byte) type)
          .putInt(body.length + 4)
          .put(body)
          .array();
    }
  }
}
