package stormbridge;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.HttpURLConnection;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import stormbridge.common.Token;

/**
 * Calls the daemon. The I/O runs on other threads, so that nothing can hold Nimbus past the
 * deadline.
 */
final class DaemonClient {
  private static final int MAX_REPLY_BYTES = 32 << 20;
  private static final int MAX_THREADS = 8;

  private final Settings settings;
  private final ExecutorService threads =
      new ThreadPoolExecutor(
          0,
          MAX_THREADS,
          5,
          TimeUnit.MINUTES,
          new SynchronousQueue<>(),
          threads("stormbridge-daemon-client"));

  /** Gives the headers of each call. */
  private final Supplier<Map<String, String>> headers;

  DaemonClient(Settings settings, Supplier<Map<String, String>> headers) {
    this.settings = settings;
    this.headers = headers;
  }

  /** Makes threads that do not keep Nimbus from ending. */
  static ThreadFactory threads(String name) {
    return task -> {
      Thread thread = new Thread(task, name);
      thread.setDaemon(true);
      return thread;
    };
  }

  /** The daemon does not hold the round that a call builds on, as after a restart. */
  static final class UnknownBaseException extends IOException {
    private static final long serialVersionUID = 1;
  }

  /** Returns the body of a 200 reply, or throws with a message for the operator. */
  String post(String path, String body) throws IOException {
    return post(path, body, System.nanoTime());
  }

  /** Counts the deadline from an earlier time. */
  String post(String path, String body, long startNanos) throws IOException {
    HttpURLConnection connection;
    try {
      connection = settings.connections.open(URI.create(settings.url + path));
    } catch (IOException | RuntimeException e) {
      throw new IOException("stormbridge.url: cannot call " + settings.url + ": " + e, e);
    }
    Future<String> reply = threads.submit(() -> exchange(connection, body));
    try {
      return reply.get(
          TimeUnit.MILLISECONDS.toNanos(settings.deadlineMillis) - (System.nanoTime() - startNanos),
          TimeUnit.NANOSECONDS);
    } catch (ExecutionException e) {
      // A subclass's name is often the whole story, as for an unknown host or a missing file.
      Throwable cause = e.getCause();
      if (cause instanceof UnknownBaseException) {
        throw (UnknownBaseException) cause;
      }
      throw new IOException(
          settings.url
              + ": "
              + (cause.getClass() == IOException.class ? cause.getMessage() : cause),
          e);
    } catch (TimeoutException | InterruptedException e) {
      reply.cancel(true);
      inBackground(connection::disconnect); // It can block on a reader.
      throw new IOException(settings.url + ": no reply within " + settings.deadlineMillis + " ms");
    }
  }

  /** The future swallows what the task throws: Storm ends the JVM for anything uncaught. */
  void inBackground(Runnable task) {
    threads.submit(task);
  }

  private String exchange(HttpURLConnection connection, String body) throws IOException {
    connection.setConnectTimeout(settings.deadlineMillis);
    connection.setReadTimeout(
        2 * settings.deadlineMillis); // Only a backstop: the caller gives up first.
    connection.setRequestProperty("Content-Type", "application/json");
    // A kept connection would fail the first round after the daemon restarts.
    connection.setRequestProperty("Connection", "close");
    headers.get().forEach(connection::setRequestProperty);
    if (settings.tokenFile != null) {
      connection.setRequestProperty("Authorization", "Bearer " + Token.read(settings.tokenFile));
    }
    try (OutputStream out = connection.getOutputStream()) {
      out.write(body.getBytes(StandardCharsets.UTF_8));
    }
    int status = connection.getResponseCode();
    try (InputStream in =
        status < HttpURLConnection.HTTP_BAD_REQUEST
            ? connection.getInputStream()
            : connection.getErrorStream()) {
      String text = in == null ? "" : read(in);
      if (status == HttpURLConnection.HTTP_CONFLICT) {
        throw new UnknownBaseException();
      }
      if (status != HttpURLConnection.HTTP_OK) {
        throw new IOException("HTTP " + status + ": " + text.trim());
      }
      return text;
    }
  }

  private static String read(InputStream in) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    byte[] buffer = new byte[8192];
    for (int length = in.read(buffer); length >= 0; length = in.read(buffer)) {
      bytes.write(buffer, 0, length);
      if (bytes.size() > MAX_REPLY_BYTES || Thread.currentThread().isInterrupted()) {
        throw new IOException("the reply is too long");
      }
    }
    return bytes.toString(StandardCharsets.UTF_8.name());
  }

  void close() {
    threads.shutdownNow();
  }
}
