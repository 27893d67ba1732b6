package stormbridge.worker;

import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import java.lang.management.CompilationMXBean;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.lang.management.MemoryType;
import java.lang.management.ThreadInfo;
import java.lang.management.ThreadMXBean;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.storm.task.TopologyContext;

/** Writes a worker's running totals. The daemon does the arithmetic (bridge/measure/probe.go). */
final class ReportWriter {
  private static final int PROTOCOL = 1;
  private static final Pattern EXECUTOR_THREAD = Pattern.compile("-executor\\[(\\d+),? (\\d+)]$");
  private static final Pattern TRANSFER_THREAD =
      Pattern.compile("Worker-Transfer|Netty-server-.*-worker-\\d+|client-worker-\\d+");
  private static final Pattern HEAP_OPTION =
      Pattern.compile("(?s).*(?:-Xmx|-XX:MaxHeapSize=)(\\S)");

  private final ThreadMXBean threads = ManagementFactory.getThreadMXBean();
  private final Machine machine = new Machine();
  private final TopologyContext context;
  private final Routes routes;
  private final boolean heapFollows;

  ReportWriter(TopologyContext context, Routes routes, Map<String, Object> supervisorConf) {
    this.context = context;
    this.routes = routes;
    Matcher last =
        HEAP_OPTION.matcher(
            supervisorConf.get("worker.childopts")
                + " "
                + supervisorConf.get("worker.gc.childopts"));
    heapFollows = last.lookingAt() && last.group(1).equals("%");
  }

  byte[] write(List<TaskCounts> tasks) throws InterruptedException {
    JsonObject report = new JsonObject();
    report.addProperty("protocol", PROTOCOL);
    report.addProperty("topology", context.getStormId());
    report.addProperty("port", context.getThisWorkerPort());
    machine.describe(report);
    addProcess(report);
    addHeap(report);
    addThreads(report, tasks);
    return report.toString().getBytes(StandardCharsets.UTF_8);
  }

  private static void addProcess(JsonObject report) {
    CompilationMXBean jit = ManagementFactory.getCompilationMXBean();
    com.sun.management.OperatingSystemMXBean system =
        (com.sun.management.OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
    report.addProperty("started_ms", ManagementFactory.getRuntimeMXBean().getStartTime());
    report.addProperty("uptime_ms", ManagementFactory.getRuntimeMXBean().getUptime());
    report.addProperty("process_cpu_ns", system.getProcessCpuTime());
    report.addProperty("jit_ms", jit == null ? 0 : jit.getTotalCompilationTime());
  }

  /** What is live is what a pool held after it was last collected. */
  private void addHeap(JsonObject report) {
    long liveBytes = 0;
    for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) {
      if (pool.getType() == MemoryType.HEAP && pool.getCollectionUsage() != null) {
        liveBytes += pool.getCollectionUsage().getUsed();
      }
    }
    report.addProperty("heap_live_bytes", liveBytes);
    report.addProperty("heap_max_bytes", Runtime.getRuntime().maxMemory());
    report.addProperty("heap_follows", heapFollows);
  }

  private void addThreads(JsonObject report, List<TaskCounts> tasks) {
    JsonArray executors = new JsonArray();
    long transferNanos = 0;
    for (ThreadInfo thread : threads.getThreadInfo(threads.getAllThreadIds())) { // With no stacks.
      String name = thread == null ? "" : thread.getThreadName();
      Matcher executor = EXECUTOR_THREAD.matcher(name);
      if (executor.find()) {
        int first = Integer.parseInt(executor.group(1));
        executors.add(executor(thread, first, Integer.parseInt(executor.group(2)), tasks));
      } else if (TRANSFER_THREAD.matcher(name).matches()) {
        transferNanos += threads.getThreadCpuTime(thread.getThreadId());
      }
    }
    report.addProperty("transfer_cpu_ns", transferNanos);
    report.add("executors", executors);
  }

  private JsonObject executor(ThreadInfo thread, int first, int last, List<TaskCounts> tasks) {
    JsonObject executor = new JsonObject();
    JsonArray sent = new JsonArray();
    long executed = 0;
    for (TaskCounts task : tasks) {
      if (first <= task.taskId && task.taskId <= last) {
        executed += task.executed;
        for (TaskCounts.Outlet outlet : task.outlets) {
          addSent(sent, outlet);
        }
      }
    }
    String componentId = context.getComponentId(first);
    executor.addProperty("component", componentId);
    executor.addProperty("task_index", first - context.getComponentTasks(componentId).get(0));
    executor.addProperty("cpu_ns", threads.getThreadCpuTime(thread.getThreadId()));
    executor.addProperty("waits", thread.getWaitedCount());
    executor.addProperty("executed", executed);
    executor.add("sent", sent);
    return executor;
  }

  private void addSent(JsonArray sent, TaskCounts.Outlet outlet) {
    for (int route = 0; route < outlet.sent.length; route += 2) {
      long remote = outlet.sent[route + 1];
      if (outlet.sent[route] + remote > 0) {
        JsonObject edge = new JsonObject();
        edge.addProperty("stream", outlet.stream);
        edge.addProperty("to", routes.componentIds.get(route / 2));
        edge.addProperty("tuples", outlet.sent[route] + remote);
        edge.addProperty("remote", remote);
        edge.addProperty("sized", outlet.sizedTuples);
        edge.addProperty("sized_bytes", outlet.sizedBytes);
        sent.add(edge);
      }
    }
  }
}
