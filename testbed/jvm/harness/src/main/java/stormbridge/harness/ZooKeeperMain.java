package stormbridge.harness;

import org.apache.storm.zookeeper.Zookeeper;

/** Runs the ZooKeeper server that Storm's jars carry. */
public final class ZooKeeperMain {
  private ZooKeeperMain() {}

  /** Takes the data folder and the port. */
  public static void main(String[] args) throws Exception {
    Zookeeper.mkInprocessZookeeper(args[0], Integer.valueOf(args[1])).join();
  }
}
