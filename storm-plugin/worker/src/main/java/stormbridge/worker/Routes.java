package stormbridge.worker;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;

/**
 * Numbers where a tuple can go: twice its receiver's component, plus one if it leaves the worker.
 */
final class Routes {
  final List<String> componentIds;
  private final int[] byTask;

  Routes(Map<Integer, String> componentByTask, Collection<Integer> workerTasks) {
    componentIds = new ArrayList<>(new TreeSet<>(componentByTask.values()));
    byTask = new int[Collections.max(componentByTask.keySet()) + 1];
    componentByTask.forEach(
        (task, id) -> {
          if (task >= 0) {
            byTask[task] = 2 * Collections.binarySearch(componentIds, id) + 1;
          }
        });
    workerTasks.stream().filter(task -> task >= 0).forEach(task -> byTask[task] &= ~1);
  }

  int of(int task) {
    return byTask[task];
  }

  int count() {
    return 2 * componentIds.size();
  }
}
