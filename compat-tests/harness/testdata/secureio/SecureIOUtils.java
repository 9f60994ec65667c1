package org.apache.hadoop.io;

import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/**
 * Stands in for Hadoop's class on a stock NodeManager under Kerberos. The real one needs libhadoop,
 * which is published only in the release tarball.
 */
public final class SecureIOUtils {
  private SecureIOUtils() {}

  private static File owned(File file, String owner) throws IOException {
    if (owner != null && !Files.getOwner(file.toPath()).getName().equals(owner)) {
      throw new IOException(file + " does not belong to " + owner);
    }
    return file;
  }

  /** Opens a file of the owner's. */
  public static FileInputStream openForRead(File file, String owner, String group)
      throws IOException {
    return new FileInputStream(owned(file, owner));
  }

  /** Opens a file of the owner's. */
  public static RandomAccessFile openForRandomRead(
      File file, String mode, String owner, String group) throws IOException {
    return new RandomAccessFile(owned(file, owner), mode);
  }

  /** Opens a file of the owner's. */
  public static FSDataInputStream openFSDataInputStream(File file, String owner, String group)
      throws IOException {
    Path path = new Path(owned(file, owner).getAbsolutePath());
    return FileSystem.getLocal(new Configuration()).getRaw().open(path);
  }
}
