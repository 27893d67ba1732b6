package stormbridge.output;

import java.util.List;
import org.apache.storm.generated.GlobalStreamId;
import org.apache.storm.grouping.CustomStreamGrouping;
import org.apache.storm.grouping.LoadAwareCustomStreamGrouping;
import org.apache.storm.grouping.LoadMapping;
import org.apache.storm.task.WorkerTopologyContext;

/** Shows a custom grouping the values without the ticket that follows them. */
final class TicketlessGrouping implements LoadAwareCustomStreamGrouping {
  private static final long serialVersionUID = 1;
  private final CustomStreamGrouping inner;
  private boolean isLocalMode;

  TicketlessGrouping(CustomStreamGrouping inner) {
    this.inner = inner;
  }

  @Override
  public void prepare(WorkerTopologyContext context, GlobalStreamId stream, List<Integer> tasks) {
    isLocalMode = context.doSanityCheck();
    inner.prepare(context, stream, tasks);
  }

  @Override
  public List<Integer> chooseTasks(int taskId, List<Object> values) {
    return inner.chooseTasks(taskId, isLocalMode ? values : values.subList(0, values.size() - 1));
  }

  @Override
  public void refreshLoad(LoadMapping load) {
    if (inner instanceof LoadAwareCustomStreamGrouping) {
      ((LoadAwareCustomStreamGrouping) inner).refreshLoad(load);
    }
  }
}
