package stormbridge.merge;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Set;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.utils.Utils;

/** The topology that a jar holds beside its classes. The Go package jobjar has the same entries. */
final class JobJar {
  private static final String NAME = "META-INF/stormbridge/name";
  private static final String CONF = "META-INF/stormbridge/conf.json";
  private static final String TOPOLOGY = "META-INF/stormbridge/topology.thrift";
  private static final Set<PosixFilePermission> OWNER_ONLY =
      PosixFilePermissions.fromString("rw-------");

  final String name;
  final String conf;
  final StormTopology topology;

  JobJar(String name, String conf, StormTopology topology) {
    this.name = name;
    this.conf = conf;
    this.topology = topology;
  }

  /** The jar that `storm jar` was given. */
  static Path given() {
    String jar = System.getProperty("storm.jar");
    if (jar == null) {
      throw new IllegalStateException("Run this with `storm jar`, which names the jar");
    }
    return Paths.get(jar);
  }

  static JobJar read(Path jar) throws IOException {
    try (FileSystem entries = FileSystems.newFileSystem(jar, (ClassLoader) null)) {
      if (!Files.exists(entries.getPath(NAME))) {
        throw new IOException(jar + " holds no topology; `stormbridge merge` makes one that does");
      }
      return new JobJar(
          new String(Files.readAllBytes(entries.getPath(NAME)), UTF_8),
          new String(Files.readAllBytes(entries.getPath(CONF)), UTF_8),
          Utils.thriftDeserialize(
              StormTopology.class, Files.readAllBytes(entries.getPath(TOPOLOGY))));
    }
  }

  /** Only its owner can read the copy, since a conf holds passwords. */
  void write(Path jar, Path copy) throws IOException {
    Path folder = Files.createTempDirectory(copy.toAbsolutePath().getParent(), ".capture");
    Path draft = folder.resolve("job.jar");
    try {
      Files.copy(jar, draft);
      Files.setPosixFilePermissions(draft, OWNER_ONLY);
      try (FileSystem entries = FileSystems.newFileSystem(draft, (ClassLoader) null)) {
        Files.createDirectories(entries.getPath(NAME).getParent());
        Files.write(entries.getPath(NAME), name.getBytes(UTF_8));
        Files.write(entries.getPath(CONF), conf.getBytes(UTF_8));
        Files.write(entries.getPath(TOPOLOGY), Utils.thriftSerialize(topology));
      }
      Files.setPosixFilePermissions(draft, OWNER_ONLY); // Java 8 writes a new file on close.
      Files.move(draft, copy, StandardCopyOption.ATOMIC_MOVE);
    } finally {
      Files.deleteIfExists(draft);
      Files.delete(folder);
    }
  }
}
