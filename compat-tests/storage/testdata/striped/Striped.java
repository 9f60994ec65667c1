import java.io.File;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hdfs.DistributedFileSystem;
import org.apache.hadoop.hdfs.protocol.ErasureCodingPolicy;
import org.apache.hadoop.hdfs.protocol.SystemErasureCodingPolicies;
import org.apache.hadoop.io.erasurecode.ECSchema;

/** Copies a local folder's files to /POLICY, for each policy such as RS-3-2-1024k. */
public final class Striped {
  private Striped() {}

  /** Takes the folder, and then the policies. */
  public static void main(String[] args) throws Exception {
    DistributedFileSystem fs = (DistributedFileSystem) FileSystem.get(new Configuration());
    for (int i = 1; i < args.length; i++) {
      String name = args[i];
      if (SystemErasureCodingPolicies.getByName(name) == null) {
        fs.addErasureCodingPolicies(new ErasureCodingPolicy[] {parse(name)});
      }
      fs.enableErasureCodingPolicy(name);
      Path dir = new Path("/" + name);
      fs.mkdirs(dir);
      fs.setErasureCodingPolicy(dir, name);
      for (File file : new File(args[0]).listFiles()) {
        fs.copyFromLocalFile(new Path(file.getPath()), dir);
      }
    }
  }

  private static ErasureCodingPolicy parse(String name) {
    String codec = name.replaceAll("-[0-9].*", "");
    String[] numbers = name.substring(codec.length() + 1).replace("k", "").split("-");
    int data = Integer.parseInt(numbers[0]);
    int parity = Integer.parseInt(numbers[1]);
    ECSchema schema = new ECSchema(codec.toLowerCase(), data, parity);
    return new ErasureCodingPolicy(schema, Integer.parseInt(numbers[2]) * 1024);
  }
}
