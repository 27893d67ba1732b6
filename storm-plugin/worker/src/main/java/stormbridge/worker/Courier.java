package stormbridge.worker;

import java.io.IOException;
import java.io.OutputStream;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import stormbridge.common.Token;

/**
 * Takes reports to one daemon, on a thread of its own, so that a daemon that hangs holds up no
 * other. Reports are running totals, so one that is dropped loses nothing.
 */
final class Courier {
  private static final Logger LOG = LoggerFactory.getLogger(Courier.class);
  private static final int TIMEOUT_MILLIS = 5000;

  private final URI uri;
  private final String tokenFile;
  private final Executor thread =
      new ThreadPoolExecutor(
          0,
          1,
          1,
          TimeUnit.MINUTES,
          new ArrayBlockingQueue<>(1),
          task -> {
            Thread courier = new Thread(task, "stormbridge-probe-courier");
            courier.setDaemon(true);
            return courier;
          },
          new ThreadPoolExecutor.DiscardOldestPolicy());
  private boolean failing;

  private Courier(URI uri, String tokenFile) {
    this.uri = uri;
    this.tokenFile = tokenFile;
  }

  static List<Courier> forEachDaemon(ProbeSettings settings) throws IOException {
    List<Courier> couriers = new ArrayList<>();
    for (String host : settings.hosts) {
      try {
        URI uri = new URI("http", host + ":" + settings.port, "/v1/probes", null, null);
        couriers.add(new Courier(uri, settings.tokenFile));
      } catch (URISyntaxException e) {
        throw new IOException("stormbridge.probe.hosts: " + host + " is not a host", e);
      }
    }
    return couriers;
  }

  void offer(byte[] report) {
    thread.execute(() -> deliver(report));
  }

  private void deliver(byte[] report) {
    try {
      post(report);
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

  /** It reads the status alone: nothing that a daemon says can act on a worker. */
  private void post(byte[] report) throws IOException {
    HttpURLConnection connection = (HttpURLConnection) uri.toURL().openConnection(Proxy.NO_PROXY);
    try {
      connection.setConnectTimeout(TIMEOUT_MILLIS);
      connection.setReadTimeout(TIMEOUT_MILLIS);
      connection.setInstanceFollowRedirects(false);
      connection.setDoOutput(true);
      connection.setRequestProperty("Content-Type", "application/json");
      connection.setRequestProperty("Connection", "close");
      connection.setRequestProperty("Authorization", "Bearer " + Token.read(tokenFile));
      try (OutputStream out = connection.getOutputStream()) {
        out.write(report);
      }
      if (connection.getResponseCode() != HttpURLConnection.HTTP_OK) {
        throw new IOException("HTTP " + connection.getResponseCode() + "; see the daemon's log");
      }
    } finally {
      connection.disconnect();
    }
  }
}
