package stormbridge.worker;

import java.io.IOException;
import java.io.OutputStream;
import java.net.HttpURLConnection;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.apache.storm.utils.Utils;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import stormbridge.common.Connections;
import stormbridge.common.Token;

/**
 * Takes reports to one daemon, on a thread of its own, so that a daemon that hangs holds up no
 * other. Reports are running totals, so one that is dropped loses nothing.
 */
final class Courier {
  private static final Logger LOG = LoggerFactory.getLogger(Courier.class);
  private static final int TIMEOUT_MILLIS = 5000;

  static final String REPORTS = "/v1/probes";
  static final String COUNTS = "/v1/counts";

  /** How long one 202 asks for counts, which the daemon wants while the topology moves. */
  private static final long COUNTING_NANOS = TimeUnit.SECONDS.toNanos(3);

  /** A new worker may be part of a move, so it counts once unasked. */
  private volatile boolean isNew = true;

  private volatile long countUntilNanos = System.nanoTime();
  private final URI uri;
  private final String tokenFile;
  private final Executor thread =
      new ThreadPoolExecutor(
          0,
          1,
          1,
          TimeUnit.MINUTES,
          new ArrayBlockingQueue<>(2),
          task -> {
            Thread courier = new Thread(task, "stormbridge-probe-courier");
            courier.setDaemon(true);
            return courier;
          },
          new ThreadPoolExecutor.DiscardOldestPolicy());
  private Connections connections;
  private boolean failing;

  private Courier(URI uri, ProbeSettings settings) {
    this.uri = uri;
    tokenFile = settings.tokenFile;
    connections = settings.connections;
  }

  static List<Courier> forEachDaemon(ProbeSettings settings) throws IOException {
    List<Courier> couriers = new ArrayList<>();
    for (String host : settings.hosts) {
      try {
        URI uri =
            new URI(settings.connections.scheme(), host + ":" + settings.port, REPORTS, null, null);
        couriers.add(new Courier(uri, settings));
      } catch (URISyntaxException e) {
        throw new IOException("stormbridge.probe.hosts: " + host + " is not a host", e);
      }
    }
    return couriers;
  }

  boolean wantsCounts() {
    return isNew || System.nanoTime() - countUntilNanos < 0;
  }

  void offer(String path, byte[] report) {
    isNew = false;
    thread.execute(() -> deliver(path, report));
  }

  private void deliver(String path, byte[] report) {
    try {
      if (failing) { // The cluster may have switched to TLS since this worker started.
        connections = connections.orAsNowIn(Utils.readStormConfig());
      }
      post(path, report);
      if (failing) {
        LOG.info("The stormbridge probe reaches {} again", uri);
      }
      failing = false;
    } catch (Throwable t) { // Storm ends the JVM for anything uncaught.
      if (!failing) {
        LOG.warn(
            "The stormbridge probe cannot report to {}, and keeps trying: {}", uri, t.toString());
      }
      failing = true;
    }
  }

  /** It reads the status alone: all that a daemon can do to a worker is to ask for counts. */
  private void post(String path, byte[] report) throws IOException {
    HttpURLConnection connection =
        connections.open(URI.create(connections.scheme() + "://" + uri.getRawAuthority() + path));
    try {
      connection.setConnectTimeout(TIMEOUT_MILLIS);
      connection.setReadTimeout(TIMEOUT_MILLIS);
      connection.setRequestProperty("Content-Type", "application/json");
      connection.setRequestProperty("Connection", "close");
      connection.setRequestProperty("Authorization", "Bearer " + Token.read(tokenFile));
      try (OutputStream out = connection.getOutputStream()) {
        out.write(report);
      }
      if (connection.getResponseCode() == HttpURLConnection.HTTP_ACCEPTED) {
        countUntilNanos = System.nanoTime() + COUNTING_NANOS;
      } else if (connection.getResponseCode() != HttpURLConnection.HTTP_OK) {
        throw new IOException("HTTP " + connection.getResponseCode() + "; see the daemon's log");
      }
    } finally {
      connection.disconnect();
    }
  }
}
