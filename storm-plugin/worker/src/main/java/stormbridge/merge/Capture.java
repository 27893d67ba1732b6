package stormbridge.merge;

import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.storm.generated.Nimbus;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.utils.NimbusClient;

/**
 * Runs a job's own main class with a stand-in for Nimbus, and keeps each topology that it submits
 * as NAME.job.jar in the working folder. No cluster is called.
 */
public final class Capture {
  private static final AtomicInteger CAPTURED = new AtomicInteger();

  private Capture() {}

  /** Takes the main class, and then its arguments. */
  public static void main(String[] args) throws Throwable {
    if (args.length == 0) {
      throw new IllegalArgumentException(
          "Usage: storm jar JAR stormbridge.merge.Capture MAIN-CLASS ARGS");
    }
    if (!System.getProperty("storm.dependency.jars", "").isEmpty()
        || !System.getProperty("storm.dependency.artifacts", "{}").equals("{}")) {
      throw new IllegalArgumentException(
          "A merge cannot see into --jars or --artifacts. Put those classes in the job's jar");
    }
    Class<?>[] nimbus = {Nimbus.Iface.class};
    // It is never closed, since a thread of the job's may submit after its main has returned.
    new NimbusClient.LocalOverride(
        (Nimbus.Iface)
            Proxy.newProxyInstance(
                Nimbus.class.getClassLoader(),
                nimbus,
                (proxy, call, given) -> answer(call, given)));
    try {
      Class.forName(args[0])
          .getMethod("main", String[].class)
          .invoke(null, (Object) Arrays.copyOfRange(args, 1, args.length));
    } catch (InvocationTargetException e) {
      throw e.getCause();
    }
    if (CAPTURED.get() == 0) {
      throw new IllegalStateException(args[0] + " submitted no topology");
    }
  }

  private static Object answer(Method call, Object[] given) throws IOException {
    switch (call.getName()) {
      case "isTopologyNameAllowed":
        return true;
      case "beginFileUpload":
        return "nowhere";
      case "uploadChunk":
      case "finishFileUpload":
        return null;
      case "submitTopology":
      case "submitTopologyWithOpts":
        Path copy = Paths.get(given[0] + ".job.jar"); // StormSubmitter has vetted the name.
        new JobJar((String) given[0], (String) given[2], (StormTopology) given[3])
            .write(JobJar.given(), copy);
        CAPTURED.incrementAndGet();
        System.out.println("Wrote " + copy + ". Nothing was submitted.");
        return null;
      default:
        throw new UnsupportedOperationException(
            "There is no cluster while a job is captured, so it cannot call " + call.getName());
    }
  }
}
