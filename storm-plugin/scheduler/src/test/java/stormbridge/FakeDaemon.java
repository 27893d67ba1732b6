package stormbridge;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpHandler;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;

/** Answers what the real daemon never would. The live tests run the real one. */
final class FakeDaemon implements AutoCloseable {
  final BlockingQueue<String> reports = new LinkedBlockingQueue<>();
  volatile String lastRound;
  volatile String lastChanges;
  volatile boolean knowsBase = true;
  volatile HttpHandler handler = exchange -> send(exchange, 503, "down");

  private final HttpServer server;
  private final ExecutorService threads = Executors.newCachedThreadPool();

  FakeDaemon() throws IOException {
    server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.createContext(
        "/v1/rounds",
        exchange -> {
          lastRound = body(exchange);
          handler.handle(exchange);
        });
    server.createContext(
        "/v1/changes",
        exchange -> {
          lastChanges = body(exchange);
          (knowsBase ? handler : (HttpHandler) e -> send(e, 409, "")).handle(exchange);
        });
    server.createContext(
        "/v1/reports",
        exchange -> {
          reports.add(body(exchange));
          send(exchange, 200, "{}");
        });
    server.setExecutor(threads);
    server.start();
  }

  String url() {
    return "http://127.0.0.1:" + server.getAddress().getPort();
  }

  /** Takes JSON with single quotes, which is easier to read in Java. */
  void answer(String json) {
    handler = exchange -> send(exchange, 200, json.replace('\'', '"'));
  }

  private static String body(HttpExchange exchange) throws IOException {
    return new String(exchange.getRequestBody().readAllBytes(), StandardCharsets.UTF_8);
  }

  static void send(HttpExchange exchange, int status, String text) throws IOException {
    try (exchange) {
      exchange.sendResponseHeaders(status, 0);
      exchange.getResponseBody().write(text.getBytes(StandardCharsets.UTF_8));
    }
  }

  @Override
  public void close() {
    server.stop(0);
    threads.shutdownNow();
  }
}
