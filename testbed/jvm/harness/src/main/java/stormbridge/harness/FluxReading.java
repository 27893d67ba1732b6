package stormbridge.harness;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.storm.flux.model.BeanListReference;
import org.apache.storm.flux.model.BeanReference;
import org.apache.storm.flux.model.GroupingDef;
import org.apache.storm.flux.model.ObjectDef;
import org.apache.storm.flux.model.TopologyDef;
import org.apache.storm.flux.model.VertexDef;
import org.apache.storm.flux.parser.FluxParser;

/**
 * Words what Flux's own parser makes of files, with no id, so that a merge can be held against it.
 */
public final class FluxReading {
  private final TopologyDef topology;

  private FluxReading(TopologyDef topology) {
    this.topology = topology;
  }

  /** Takes a filter, and then each Flux file followed by the file for its reading. */
  public static void main(String[] args) throws Exception {
    for (int i = 1; i < args.length; i += 2) {
      TopologyDef topology =
          FluxParser.parseFile(
              args[i], false, true, FluxParser.parseProperties(args[0], false), true);
      Files.write(Path.of(args[i + 1]), new FluxReading(topology).lines());
    }
  }

  private List<String> lines() {
    List<String> lines = new ArrayList<>();
    topology
        .getConfig()
        .forEach(
            (key, value) -> {
              if (key.equals("topology.kryo.register") && value instanceof List<?> classes) {
                classes.forEach(item -> lines.add("setting " + key + " " + value(item)));
              } else if (!List.of("topology.workers", "topology.name").contains(key)) {
                lines.add("setting " + key + " " + value(value));
              }
            });
    topology.getSpouts().forEach(spout -> lines.add("spout " + operator(spout.getId())));
    topology.getWorkerHooks().forEach(hook -> lines.add("hook " + object(hook)));
    Map<List<String>, String> streams = new HashMap<>();
    topology
        .getStreams()
        .forEach(
            stream -> {
              GroupingDef grouping = stream.getGrouping();
              String name = Objects.requireNonNullElse(grouping.getStreamId(), "default");
              streams.put(
                  List.of(stream.getFrom(), stream.getTo(), name),
                  String.join(
                      " ",
                      "stream",
                      name,
                      operator(stream.getFrom()),
                      "to",
                      operator(stream.getTo()),
                      grouping.getType().name(),
                      value(grouping.getArgs()),
                      object(grouping.getCustomClass())));
            });
    lines.addAll(streams.values());
    Collections.sort(lines);
    return lines;
  }

  private String operator(String id) {
    if (id.startsWith("__")) {
      return id;
    }
    VertexDef operator =
        Objects.<VertexDef>requireNonNullElse(topology.getSpoutDef(id), topology.getBoltDef(id));
    return object(operator)
        + List.of(
            operator.getParallelism(),
            operator.getNumTasks(),
            operator.getCpuLoad(),
            operator.getOnHeapMemoryLoad(),
            operator.getOffHeapMemoryLoad());
  }

  private String object(ObjectDef object) {
    if (object == null) {
      return "none";
    }
    StringBuilder text =
        new StringBuilder(
            object.getClassName()
                + value(object.getConstructorArgs())
                + object.getFactory()
                + value(object.getFactoryArgs()));
    if (object.getProperties() != null) {
      object
          .getProperties()
          .forEach(
              p ->
                  text.append(p.getName())
                      .append(
                          value(p.isReference() ? new BeanReference(p.getRef()) : p.getValue())));
    }
    if (object.getConfigMethods() != null) {
      object
          .getConfigMethods()
          .forEach(method -> text.append(method.getName()).append(value(method.getArgs())));
    }
    return text.toString();
  }

  private String value(Object value) {
    if (value instanceof BeanReference reference) {
      return "{" + object(topology.getComponent(reference.getId())) + "}";
    } else if (value instanceof BeanListReference references) {
      return value(references.getIds().stream().map(BeanReference::new).toList());
    } else if (value instanceof List<?> items) {
      return items.stream().map(this::value).toList().toString();
    } else if (value instanceof Map<?, ?> entries) {
      return entries.entrySet().stream()
          .map(e -> value(e.getKey()) + "=" + value(e.getValue()))
          .toList()
          .toString();
    }
    return value == null
        ? "null"
        : value.getClass().getSimpleName() + ":" + value.toString().replace("\n", "\\n");
  }
}
