package stormbridge.state;

import com.google.gson.Gson;
import java.util.Map;
import org.apache.storm.Config;
import org.apache.storm.state.DefaultStateSerializer;
import org.apache.storm.state.Serializer;
import org.apache.storm.state.State;
import org.apache.storm.state.StateProvider;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.utils.ReflectionUtils;

/**
 * The class to name in topology.state.provider. State lives in the worker's heap, and each
 * checkpoint's changes go to stormbridge's agents. docs/backup.md has what that guarantees.
 */
public final class BackupStateProvider implements StateProvider {
  private static final String TASK_DATA = TaskState.class.getName();

  /** Storm calls this by reflection, for each state of each task. */
  public BackupStateProvider() {}

  /** What topology.state.provider.config may hold, under the names that Redis's provider has. */
  private static final class Serializers {
    String keySerializerClass;
    String valueSerializerClass;
  }

  @Override
  public State newState(String namespace, Map<String, Object> conf, TopologyContext context) {
    TaskState task = (TaskState) context.getTaskData(TASK_DATA);
    if (task == null) {
      task = new TaskState(AgentClient.of(conf, context));
      context.setTaskData(TASK_DATA, task);
    }
    // Task ids shift with the count of ackers, so they are no part of what is stored.
    String prefix = context.getThisComponentId() + "-" + context.getThisTaskId();
    boolean isStorms = namespace.equals(prefix) || namespace.startsWith(prefix + "-");
    String json = (String) conf.get(Config.TOPOLOGY_STATE_PROVIDER_CONFIG);
    Serializers named = json == null ? null : new Gson().fromJson(json, Serializers.class);
    named = named == null ? new Serializers() : named;
    return new BackedUpState<>(
        task,
        task.space(isStorms ? namespace.substring(prefix.length()) : "/" + namespace),
        serializer(named.keySerializerClass, conf, context),
        serializer(named.valueSerializerClass, conf, context));
  }

  private static Serializer<Object> serializer(
      String className, Map<String, Object> conf, TopologyContext context) {
    return className == null
        ? new DefaultStateSerializer<>(conf, context)
        : ReflectionUtils.newInstance(className);
  }
}
