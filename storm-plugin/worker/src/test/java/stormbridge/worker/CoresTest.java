package stormbridge.worker;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CoresTest {
  @TempDir Path root;

  private void write(String path, String text) throws IOException {
    Files.createDirectories(root.resolve(path).getParent());
    Files.writeString(root.resolve(path), text + "\n");
  }

  @BeforeEach
  void allowSixProcessors() throws IOException {
    write("proc/self/status", "Name:\tjava\nCpus_allowed_list:\t0-3,8,10");
  }

  @Test
  void withNoQuotaTheAllowedProcessorsCount() throws IOException {
    write("proc/self/cgroup", "0::/storm");
    write("sys/fs/cgroup/storm/cpu.max", "max 100000");
    assertEquals(6, Cores.usable(root, "w1"));
    write("proc/stat", "cpu  1 2\ncpu0 1 2\ncpu1 1 2");
    assertEquals(2, Cores.usable(root, "w1"));
  }

  @Test
  void theTightestQuotaAboveUsCountsButNotTheWorkersOwn() throws IOException {
    write("proc/self/cgroup", "0::/pod/storm/w1");
    write("sys/fs/cgroup/pod/cpu.max", "150000 100000");
    write("sys/fs/cgroup/pod/storm/cpu.max", "400000 100000");
    write("sys/fs/cgroup/pod/storm/w1/cpu.max", "10000 100000");
    assertEquals(1.5, Cores.usable(root, "w1"));
  }

  @Test
  void theWaitForACoreIsSummedOverThreads() throws IOException {
    assertEquals(0, Cores.queuedNanos(root));
    write("proc/self/task/7/schedstat", "900 30 5");
    write("proc/self/task/8/schedstat", "900 12 5");
    assertEquals(42, Cores.queuedNanos(root));
  }

  @Test
  void inAVersion1ContainerTheGroupIsMountedAtTheTop() throws IOException {
    write("proc/self/cgroup", "5:cpuset:/docker/abc\n4:cpu,cpuacct:/docker/abc");
    write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "9000");
    write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "20000");
    assertEquals(0.45, Cores.usable(root, ""));
    write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1");
    assertEquals(6, Cores.usable(root, ""));
  }
}
