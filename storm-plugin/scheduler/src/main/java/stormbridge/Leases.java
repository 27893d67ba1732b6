package stormbridge;

import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.apache.storm.Config;
import org.apache.storm.generated.Assignment;
import org.apache.storm.generated.NotAliveException;
import org.apache.storm.generated.TopologySummary;
import org.apache.storm.shade.org.apache.curator.framework.CuratorFramework;
import org.apache.storm.shade.org.apache.curator.utils.ZKPaths;
import org.apache.storm.shade.org.apache.zookeeper.KeeperException;
import org.apache.storm.shade.org.apache.zookeeper.data.Stat;
import org.apache.storm.utils.CuratorUtils;
import org.apache.storm.utils.NimbusClient;
import org.apache.storm.utils.Utils;
import org.apache.storm.utils.ZookeeperAuthInfo;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Resumes a topology that the daemon paused, once the daemon has stopped renewing its lease. Leases
 * are in ZooKeeper and every Nimbus watches them, so one ends even if the daemon and the leader are
 * lost together. It compares no clocks: a lease ends when it has been seen unchanged for its
 * length.
 */
final class Leases {
  private static final Logger LOG = LoggerFactory.getLogger(Leases.class);
  private static final int PERIOD_SECS = 2;
  private static final int THRIFT_TIMEOUT_MILLIS = 10_000;

  /** Tells the daemon that the lease is no longer its own. */
  private static final byte[] ENDING = {'0'};

  private final Map<String, Object> conf;
  private final List<String> servers = new ArrayList<>();
  private final String folder;
  private final ScheduledExecutorService thread =
      Executors.newSingleThreadScheduledExecutor(DaemonClient.threads("stormbridge-leases"));

  /** When each was first seen, by the id of the write that last changed it. */
  private Map<Long, Long> seenNanos = Collections.emptyMap();

  private volatile CuratorFramework zooKeeper;
  private volatile boolean areKept;
  private String lastFailure;
  private boolean hasCalledNimbus;
  private int looks;

  Leases(Map<String, Object> nimbusConf) {
    conf = new HashMap<>(nimbusConf);
    conf.put(Config.STORM_THRIFT_SOCKET_TIMEOUT_MS, THRIFT_TIMEOUT_MILLIS);
    hasCalledNimbus = "0".equals("" + conf.getOrDefault("nimbus.thrift.tls.port", 0));
    folder = ZKPaths.makePath("/stormbridge", "" + conf.get(Config.STORM_ZOOKEEPER_ROOT), "leases");
    if (conf.get(Config.STORM_ZOOKEEPER_SERVERS) instanceof List) {
      ((List<?>) conf.get(Config.STORM_ZOOKEEPER_SERVERS)).forEach(s -> servers.add("" + s));
    }
    if (!servers.isEmpty()) {
      thread.scheduleWithFixedDelay(this::look, 0, PERIOD_SECS, TimeUnit.SECONDS);
    }
  }

  /** The daemon pauses nothing unless this holds. */
  boolean areKept() {
    return areKept;
  }

  /** Lends the connection. It waits no longer than Nimbus's own reads do. */
  Assignment storedAssignment(String topologyId) throws Exception {
    String path =
        ZKPaths.makePath("" + conf.get(Config.STORM_ZOOKEEPER_ROOT), "assignments", topologyId);
    return zooKeeper == null || zooKeeper.checkExists().forPath(path) == null
        ? null
        : Utils.deserialize(zooKeeper.getData().forPath(path), Assignment.class);
  }

  private void look() {
    try {
      if (zooKeeper == null) {
        Object port = conf.get(Config.STORM_ZOOKEEPER_PORT);
        zooKeeper =
            CuratorUtils.newCuratorStarted(
                conf, servers, port, "", new ZookeeperAuthInfo(conf), null);
      }
      Map<Long, Long> seen = new HashMap<>();
      List<String> ended = new ArrayList<>();
      if (zooKeeper.checkExists().forPath(folder) != null) {
        for (String topologyId : zooKeeper.getChildren().forPath(folder)) {
          if (hasEnded(ZKPaths.makePath(folder, topologyId), seen)) {
            ended.add(topologyId);
          }
        }
      }
      seenNanos = seen;
      areKept = canCallNimbus();
      for (String topologyId : ended) {
        resume(topologyId);
      }
      lastFailure = null;
    } catch (Throwable t) { // Anything that escaped would end the schedule.
      areKept = false;
      if (!t.toString().equals(lastFailure) && !thread.isShutdown()) {
        LOG.warn("stormbridge cannot keep the leases of paused topologies, and keeps trying", t);
      }
      lastFailure = t.toString();
    }
  }

  /**
   * Over TLS the daemon has a certificate of its own, and could pause what this Nimbus cannot
   * resume. Storm logs each failed call, so after the start they are rare.
   */
  private boolean canCallNimbus() {
    if (!hasCalledNimbus && (looks++ < 30 || looks % 300 == 0)) {
      try {
        NimbusClient.withConfiguredClient(nimbus -> nimbus.getLeader(), conf);
        hasCalledNimbus = true;
      } catch (Exception e) {
        LOG.debug("stormbridge cannot call Nimbus with Nimbus's own conf", e);
      }
    }
    return hasCalledNimbus;
  }

  private boolean hasEnded(String path, Map<Long, Long> seen) throws Exception {
    Stat stat = new Stat();
    try {
      String secs =
          new String(zooKeeper.getData().storingStatIn(stat).forPath(path), StandardCharsets.UTF_8);
      long sinceNanos = seenNanos.getOrDefault(stat.getMzxid(), System.nanoTime());
      seen.put(stat.getMzxid(), sinceNanos);
      if (System.nanoTime() - sinceNanos < TimeUnit.SECONDS.toNanos(Long.parseLong(secs))) {
        return false;
      }
      zooKeeper.setData().withVersion(stat.getVersion()).forPath(path, ENDING);
      return true;
    } catch (KeeperException.NoNodeException | KeeperException.BadVersionException e) {
      return false; // The daemon or another Nimbus was quicker.
    }
  }

  private void resume(String topologyId) throws Exception {
    try {
      NimbusClient.withConfiguredClient(
          nimbus -> {
            TopologySummary topology = nimbus.getTopologySummary(topologyId);
            if (!topology.get_status().equals("KILLED")) {
              nimbus.activate(topology.get_name()); // It throws during a rebalance.
              LOG.warn("stormbridge resumed {}, whose move the daemon did not finish", topologyId);
            }
          },
          conf);
    } catch (NotAliveException e) {
      LOG.debug("A paused topology is gone", e);
    }
    String path = ZKPaths.makePath(folder, topologyId);
    Stat stat = new Stat();
    try {
      if (Arrays.equals(ENDING, zooKeeper.getData().storingStatIn(stat).forPath(path))) {
        zooKeeper.delete().withVersion(stat.getVersion()).forPath(path);
      }
    } catch (KeeperException.NoNodeException | KeeperException.BadVersionException e) {
      LOG.debug("Another Nimbus has ended the lease too", e);
    }
  }

  void close() {
    thread.shutdownNow();
    if (zooKeeper != null) {
      zooKeeper.close();
    }
  }
}
