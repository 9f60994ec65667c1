import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.LinkedHashSet;
import java.util.Set;
import org.apache.hadoop.thirdparty.protobuf.DescriptorProtos.FileDescriptorSet;
import org.apache.hadoop.thirdparty.protobuf.Descriptors.FileDescriptor;

/** Writes out the descriptors that generated classes carry, with their imports. */
public final class Descriptors {
  private Descriptors() {}

  /** Takes the file to write and then the classes. */
  public static void main(String[] args) throws IOException, ReflectiveOperationException {
    Set<FileDescriptor> files = new LinkedHashSet<>();
    for (int i = 1; i < args.length; i++) {
      add(files, (FileDescriptor) Class.forName(args[i]).getMethod("getDescriptor").invoke(null));
    }
    FileDescriptorSet.Builder set = FileDescriptorSet.newBuilder();
    files.forEach(file -> set.addFile(file.toProto()));
    try (OutputStream out = new FileOutputStream(args[0])) {
      set.build().writeTo(out);
    }
  }

  private static void add(Set<FileDescriptor> files, FileDescriptor file) {
    file.getDependencies().forEach(dependency -> add(files, dependency));
    files.add(file);
  }
}
