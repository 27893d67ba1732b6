package stormbridge.worker;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.utils.Utils;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The worker's one probe thread: it asks for tuple sizes, writes reports and hands them on. */
final class Reporter {
  private static final Logger LOG = LoggerFactory.getLogger(Reporter.class);
  private static final int MILLIS_IN_A_STEP = 200;

  /** By topology and port, since a local cluster has several workers in one JVM. */
  private static final Map<String, Reporter> BY_WORKER = new HashMap<>();

  private final List<TaskCounts> tasks = new CopyOnWriteArrayList<>();
  private final Sizer sizer = new Sizer();
  private final Routes routes;
  private final Thread thread;
  private volatile boolean stopped;
  private int sizesAsked;

  private Reporter(Map<String, Object> conf, TopologyContext context) {
    routes = new Routes(context.getTaskToComponent(), context.getThisWorkerTasks());
    thread = new Thread(() -> run(conf, context), "stormbridge-probe");
    thread.setDaemon(true);
  }

  static synchronized Reporter of(Map<String, Object> conf, TopologyContext context) {
    String worker = context.getStormId() + ":" + context.getThisWorkerPort();
    if (!BY_WORKER.containsKey(worker)) {
      BY_WORKER.put(worker, new Reporter(conf, context));
      BY_WORKER.get(worker).thread.start();
    }
    return BY_WORKER.get(worker);
  }

  TaskCounts join(TopologyContext context) {
    TaskCounts counts =
        new TaskCounts(context.getThisTaskId(), context.getThisComponentId(), routes, sizer);
    counts.isSpout = context.getRawTopology().get_spouts().containsKey(counts.componentId);
    tasks.add(counts);
    return counts;
  }

  void stop() {
    stopped = true;
    thread.interrupt();
  }

  private void run(Map<String, Object> conf, TopologyContext context) {
    try {
      Map<String, Object> supervisorConf = Utils.readStormConfig();
      ProbeSettings settings = new ProbeSettings(supervisorConf, conf);
      List<Courier> couriers = Courier.forEachDaemon(settings);
      ReportWriter writer = new ReportWriter(context, routes, supervisorConf);
      sizer.open(conf);
      long ownTasks = context.getThisWorkerTasks().stream().filter(task -> task >= 0).count();
      while (!stopped) {
        for (long millis = 0; millis < settings.periodMillis; millis += MILLIS_IN_A_STEP) {
          askForSize();
          Thread.sleep(MILLIS_IN_A_STEP);
          for (Courier courier : couriers) {
            if (courier.wantsCounts() && tasks.size() == ownTasks) {
              courier.offer(Courier.COUNTS, CountsWriter.write(context, tasks));
            }
          }
        }
        byte[] report = writer.write(tasks);
        couriers.forEach(courier -> courier.offer(Courier.REPORTS, report));
      }
    } catch (InterruptedException e) {
      LOG.debug("The stormbridge probe stops");
    } catch (IOException
        | RuntimeException
        | Error e) { // Storm ends the JVM for anything uncaught.
      LOG.warn("The stormbridge probe is off in this worker", e);
    }
  }

  /** Streams take turns, so that the sizer is free for each. */
  private void askForSize() {
    List<TaskCounts.Outlet> outlets = new ArrayList<>();
    tasks.forEach(task -> Collections.addAll(outlets, task.outlets));
    if (!outlets.isEmpty()) {
      outlets.get(Math.floorMod(sizesAsked++, outlets.size())).wantsSize = true;
    }
  }
}
