package stormbridge.harness;

import java.lang.instrument.Instrumentation;
import java.lang.reflect.Field;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Map;
import java.util.Set;

/**
 * Keeps a JVM's servers on loopback. Nimbus, supervisors, workers and ZooKeeper all listen on "any
 * address", with no setting to change it, and Nimbus runs whatever jar it is sent. This makes the
 * JDK's "any address" be 127.0.0.1, which needs no root, firewall or namespace.
 */
public final class LoopbackAgent {
  private LoopbackAgent() {}

  /** Throws, so that the JVM does not start, on a JDK where that does not work. */
  public static void premain(String arguments, Instrumentation instrumentation)
      throws ReflectiveOperationException {
    instrumentation.redefineModule(
        InetAddress.class.getModule(),
        Set.of(),
        Map.of(),
        Map.of("java.net", Set.of(LoopbackAgent.class.getModule())),
        Set.of(),
        Map.of());
    Field implField = InetAddress.class.getDeclaredField("impl");
    implField.setAccessible(true);
    Object impl = implField.get(null);
    Field anyAddress = impl.getClass().getDeclaredField("anyLocalAddress");
    anyAddress.setAccessible(true);
    anyAddress.set(impl, InetAddress.getLoopbackAddress());
    if (!new InetSocketAddress(0).getAddress().isLoopbackAddress()) {
      throw new IllegalStateException("this JDK's servers cannot be kept on loopback");
    }
  }
}
