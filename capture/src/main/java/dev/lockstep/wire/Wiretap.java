package dev.lockstep.wire;

import dev.lockstep.input.Problem;
import dev.lockstep.log.Threads;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.BufferUnderflowException;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Stands on loopback between a command and a PostgreSQL server, and records what passes. The
 * server's own log would lack the parameters' types, the rows of a COPY, and what the command is
 * told.
 */
public final class Wiretap implements AutoCloseable {
  private static final int CANCEL = 80877102;
  private static final Set<Integer> ENCRYPT = Set.of(80877103, 80877104);

  /** For the answers to what the command has sent just before its end. */
  private static final Duration LAST_ANSWERS = Duration.ofSeconds(2);

  private interface Relay {
    List<WireMessage> pass(WireMessage message) throws IOException;
  }

  public final Recording recording;
  private final InetSocketAddress server;
  private final Map<String, ServerSocket> listeners = new HashMap<>();
  private final Set<Socket> clients = new HashSet<>();

  /**
   * {@code otherCounts} replace the counts of rows that some statements give, by {@link
   * Sent#countNumber}.
   */
  public Wiretap(InetSocketAddress server, Map<Integer, Long> otherCounts) {
    this.server = server;
    recording = new Recording(otherCounts);
  }

  /**
   * Each entrance has a port of its own, so that a session tells which of several addresses the
   * command has used.
   */
  public int port(String entrance) {
    return listeners.computeIfAbsent(entrance, this::listen).getLocalPort();
  }

  private ServerSocket listen(String entrance) {
    try {
      ServerSocket listener = new ServerSocket(0, 100, server.getAddress());
      Threads.daemon("wiretap", () -> accept(listener, entrance)).start();
      return listener;
    } catch (IOException e) {
      throw new Problem("cannot listen on loopback: " + Problem.rootMessage(e), e);
    }
  }

  private void accept(ServerSocket listener, String entrance) {
    try {
      while (true) {
        Socket client = listener.accept();
        synchronized (clients) {
          clients.add(client);
        }
        Threads.daemon("wiretap", () -> serve(client, entrance)).start();
      }
    } catch (IOException closed) {
      // The command has ended.
    }
  }

  /** PostgreSQL bounds the number of sessions, and so that of these threads. */
  private void serve(Socket client, String entrance) {
    try (client;
        Socket backend = new Socket(server.getAddress(), server.getPort())) {
      DataInputStream requests = input(client);
      DataOutputStream toServer = output(backend);
      WireMessage start = WireMessage.read(requests, WireMessage.UNTYPED);
      int code = start.int32();
      while (ENCRYPT.contains(code)) {
        client.getOutputStream().write('N');
        start = WireMessage.read(requests, WireMessage.UNTYPED);
        code = start.int32();
      }
      start.write(toServer);
      toServer.flush();
      if (code != CANCEL) {
        Conversation conversation;
        synchronized (recording) {
          conversation = new Conversation(recording, entrance, start);
        }
        Threads.daemon("wiretap", () -> relayRequests(requests, toServer, conversation, backend))
            .start();
        relay(input(backend), output(client), conversation::fromServer);
      }
    } catch (IOException | BufferUnderflowException gone) {
      // One side has hung up, or is no client of PostgreSQL's. What it has not committed is rolled
      // back.
    } finally {
      synchronized (clients) {
        clients.remove(client);
        clients.notifyAll();
      }
    }
  }

  private void relayRequests(
      DataInputStream in, DataOutputStream out, Conversation conversation, Socket backend) {
    try {
      try {
        relay(in, out, conversation::fromClient);
      } finally {
        backend.shutdownOutput();
      }
    } catch (IOException gone) {
      // PostgreSQL answers what it has got, and hangs up too.
    }
  }

  private void relay(DataInputStream in, DataOutputStream out, Relay relay) throws IOException {
    while (true) {
      WireMessage message = WireMessage.read(in);
      List<WireMessage> passed;
      synchronized (recording) {
        try {
          passed = relay.pass(message);
        } catch (RuntimeException e) {
          recording.spoil("Lockstep cannot follow its message of the type " + message.type);
          throw new IOException(e);
        }
      }
      for (WireMessage each : passed) {
        each.write(out);
      }
      if (in.available() == 0) {
        out.flush();
      }
    }
  }

  private static DataInputStream input(Socket socket) throws IOException {
    return new DataInputStream(new BufferedInputStream(socket.getInputStream()));
  }

  private static DataOutputStream output(Socket socket) throws IOException {
    socket.setTcpNoDelay(true);
    return new DataOutputStream(new BufferedOutputStream(socket.getOutputStream()));
  }

  @Override
  public void close() throws IOException {
    for (ServerSocket listener : listeners.values()) {
      listener.close();
    }
    synchronized (clients) {
      if (!Threads.await(clients, LAST_ANSWERS, clients::isEmpty)) {
        synchronized (recording) {
          recording.spoil("a process that it has started is still connected, and may not be done");
        }
      }
      for (Socket client : clients) {
        client.close();
      }
    }
  }
}
