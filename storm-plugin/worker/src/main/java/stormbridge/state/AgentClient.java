package stormbridge.state;

import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.HttpURLConnection;
import java.net.URI;
import java.net.URLEncoder;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Scanner;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.utils.Utils;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import stormbridge.common.Connections;
import stormbridge.common.Numbers;

/**
 * One task's calls to the agent on its host or, while that is down, to one of its holders. It waits
 * for as long as it takes, since a throw would end the worker. agent/http.go has the statuses.
 */
final class AgentClient implements TaskState.Copies {
  private static final Logger LOG = LoggerFactory.getLogger(AgentClient.class);
  private static final int STALE = 409;
  private static final int REFUSED = 422;
  private static final int OWN_DISK = 507;
  private static final int CONNECT_MILLIS = 2000;
  private static final int READ_MILLIS = 10_000;
  private static final int RETRY_MILLIS = 200;

  /** How long an agent may fail before the next is tried, and until its own is tried again. */
  private static final long PATIENCE_NANOS = TimeUnit.SECONDS.toNanos(2);

  private static final long AWAY_NANOS = TimeUnit.SECONDS.toNanos(30);
  private static final long SILENCE_NANOS = TimeUnit.SECONDS.toNanos(10);

  private final TopologyContext context;
  private Connections connections;
  private final String task;
  private final String query;
  private final long writer = new SecureRandom().nextLong() >>> 1 | 1;

  /** The first is that of its own host. */
  private final List<String> agents = new ArrayList<>();

  private int current;
  private long leftOwnNanos;
  private long heardNanos = System.nanoTime() - SILENCE_NANOS;
  private String position;
  private long seq;

  private interface Reader {
    void read(HttpURLConnection answer) throws IOException;
  }

  /** An agent answered, and the fault is not its own. */
  private static final class NotYet extends IOException {
    private static final long serialVersionUID = 1;

    NotYet(String cause) {
      super(cause);
    }
  }

  static AgentClient of(Map<String, Object> conf, TopologyContext context) {
    try {
      return new AgentClient(conf, context);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private AgentClient(Map<String, Object> conf, TopologyContext context) throws IOException {
    this.context = context;
    String component = context.getThisComponentId();
    task = component + "[" + context.getThisTaskIndex() + "]";
    String portKey = "stormbridge.agent.port";
    Map<String, Object> supervisorConf = Utils.readStormConfig();
    connections = new Connections(supervisorConf, conf);
    int port = Numbers.read(supervisorConf, portKey, Numbers.read(conf, portKey, 6682));
    String host = Utils.hostname();
    agents.add((host.contains(":") ? "[" + host + "]" : host) + ":" + port);
    query =
        "?component="
            + URLEncoder.encode(component, "UTF-8")
            + ("&index=" + context.getThisTaskIndex())
            + ("&tasks=" + context.getComponentTasks(component).size())
            + ("&copies=" + Numbers.read(conf, "topology.stormbridge.backup.copies", 1))
            + ("&writer=" + writer);
  }

  @Override
  public void restore(Runnable begin, Consumer<byte[]> takeFrame) {
    long startNanos = System.nanoTime();
    long[] bytes = {0};
    call(
        "/v1/restore" + query + "&state_bytes=0",
        new byte[0],
        answer -> {
          begin.run();
          try (DataInputStream in =
              new DataInputStream(new BufferedInputStream(answer.getInputStream()))) {
            for (bytes[0] = 0; bytes[0] < answer.getContentLengthLong(); ) {
              byte[] frame = Frame.read(in);
              takeFrame.accept(frame);
              bytes[0] += frame.length;
            }
          }
          position = answer.getHeaderField("Stormbridge-Position");
          if (answer.getContentLengthLong() < 0 || !("" + position).matches("\\d+\\.\\d+")) {
            throw new IOException("what answers there is not an agent");
          }
        });
    seq = Long.parseLong(position.substring(position.indexOf('.') + 1));
    if (seq == 0) {
      LOG.info("{} starts empty: it has no state, or that has expired", task);
    } else {
      long millis = TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - startNanos);
      LOG.info("{} is restored from {} bytes in {} ms", task, bytes[0], millis);
    }
  }

  @Override
  public void append(byte kind, Frame frame, long stateBytes) {
    send(frame.encode(kind, writer, seq + 1), stateBytes);
    position = writer + "." + ++seq;
  }

  @Override
  public void keepInTouch(long stateBytes) {
    if (System.nanoTime() - heardNanos > SILENCE_NANOS) {
      send(new byte[0], stateBytes);
    }
  }

  private void send(byte[] frame, long stateBytes) {
    call(
        "/v1/append" + query + "&state_bytes=" + stateBytes + "&after=" + position,
        frame,
        answer -> {
          answer.getInputStream().close();
          if (answer.getHeaderField("Stormbridge-Agents") == null) {
            throw new IOException("what answers there is not an agent");
          }
        });
    heardNanos = System.nanoTime();
  }

  private void call(String path, byte[] body, Reader reader) {
    long startNanos = System.nanoTime();
    long answeredNanos = startNanos;
    long warnNanos = startNanos + PATIENCE_NANOS;
    if (current > 0 && startNanos - leftOwnNanos > AWAY_NANOS) {
      current = 0;
      answeredNanos -= PATIENCE_NANOS;
    }
    while (true) {
      String agent = agents.get(current);
      try {
        post(agent, path, body, reader);
        if (warnNanos != startNanos + PATIENCE_NANOS) {
          long secs = TimeUnit.NANOSECONDS.toSeconds(System.nanoTime() - startNanos);
          LOG.info("{} goes on after {} s, through the stormbridge agent at {}", task, secs, agent);
        }
        return;
      } catch (IOException e) {
        long nowNanos = System.nanoTime();
        if (nowNanos - warnNanos > 0) {
          String cause = e instanceof NotYet ? e.getMessage() : e.toString();
          LOG.warn("{} waits for the stormbridge agent at {}: {}", task, agent, cause);
          warnNanos = nowNanos + SILENCE_NANOS;
          connections =
              connections.orAsNowIn(Utils.readStormConfig()); // Agents may have switched to TLS.
        }
        if (e instanceof NotYet) {
          answeredNanos = nowNanos;
        } else if (nowNanos - answeredNanos > PATIENCE_NANOS) {
          leftOwnNanos = nowNanos;
          current = (current + 1) % agents.size();
        }
        Utils.sleep(RETRY_MILLIS); // It throws only as the worker shuts down.
      }
    }
  }

  private void post(String agent, String path, byte[] body, Reader reader) throws IOException {
    HttpURLConnection connection =
        connections.open(URI.create(connections.scheme() + "://" + agent + path));
    connection.setConnectTimeout(CONNECT_MILLIS);
    connection.setReadTimeout(READ_MILLIS);
    connection.setRequestProperty("Content-Type", "application/octet-stream");
    connection.setRequestProperty("Authorization", "Bearer " + TopologyKey.of(context));
    try (OutputStream out = connection.getOutputStream()) {
      out.write(body);
    }
    int status = connection.getResponseCode();
    if (status == HttpURLConnection.HTTP_OK) {
      reader.read(connection);
      learn(agent, connection.getHeaderField("Stormbridge-Agents"));
      return;
    }
    String cause = text(status < 400 ? connection.getInputStream() : connection.getErrorStream());
    switch (status) {
      case STALE: // Storm would catch a throw from a bolt's commit, and go on with the stale state.
        Utils.exitProcess(1, "stormbridge ends this worker: " + cause);
        break;
      case REFUSED:
        throw new IllegalStateException("stormbridge cannot back up " + task + ": " + cause);
      case OWN_DISK:
        throw new IOException(cause);
      case HttpURLConnection.HTTP_UNAUTHORIZED:
        TopologyKey.forget(context);
        break;
      default:
    }
    throw new NotYet(cause.isEmpty() ? "HTTP " + status : cause);
  }

  /** Keeps its own agent, the one that answered, and that one's holders. */
  private void learn(String answered, String holders) {
    agents.subList(1, agents.size()).clear();
    if (current > 0) {
      agents.add(answered);
      current = 1;
    }
    if (holders != null && !holders.isEmpty()) {
      agents.addAll(Arrays.asList(holders.split(",")));
    }
  }

  private static String text(InputStream in) {
    if (in == null) {
      return "";
    }
    try (Scanner lines = new Scanner(in, "UTF-8")) {
      return lines.hasNextLine() ? lines.nextLine() : "";
    }
  }
}
