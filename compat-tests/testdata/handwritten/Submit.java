package handwritten;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.yarn.api.ApplicationConstants;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationReport;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.api.records.LocalResource;
import org.apache.hadoop.yarn.api.records.LocalResourceType;
import org.apache.hadoop.yarn.api.records.LocalResourceVisibility;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.URL;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.util.Apps;

/** Uploads a master's jar, submits it and waits for its end. */
public final class Submit {
  private Submit() {}

  /** Takes the jar, a folder on HDFS and the master's class. */
  public static void main(String[] args) throws Exception {
    YarnConfiguration conf = new YarnConfiguration();
    LocalResource jar = upload(FileSystem.get(conf), new Path(args[0]), new Path(args[1]));
    try (YarnClient yarn = YarnClient.createYarnClient()) {
      yarn.init(conf);
      yarn.start();
      ApplicationSubmissionContext app = yarn.createApplication().getApplicationSubmissionContext();
      app.setApplicationName("handwritten");
      app.setResource(Resource.newInstance(512, 1));
      app.setAMContainerSpec(master(jar, args[2]));
      ApplicationId id = yarn.submitApplication(app);
      ApplicationReport report = yarn.getApplicationReport(id);
      while (!Apps.isApplicationFinalState(report.getYarnApplicationState())) {
        Thread.sleep(100);
        report = yarn.getApplicationReport(id);
      }
      System.out.printf("%s %s %s %s%n", id, report.getYarnApplicationState(),
          report.getFinalApplicationStatus(), report.getDiagnostics());
    }
  }

  private static LocalResource upload(FileSystem fs, Path jar, Path folder) throws IOException {
    fs.copyFromLocalFile(jar, folder);
    FileStatus copy = fs.getFileStatus(new Path(folder, jar.getName()));
    return LocalResource.newInstance(URL.fromPath(copy.getPath()), LocalResourceType.FILE,
        LocalResourceVisibility.APPLICATION, copy.getLen(), copy.getModificationTime());
  }

  private static ContainerLaunchContext master(LocalResource jar, String mainClass) {
    String separator = ApplicationConstants.CLASS_PATH_SEPARATOR;
    String classpath = "master.jar" + separator + String.join(
        separator, YarnConfiguration.DEFAULT_YARN_CROSS_PLATFORM_APPLICATION_CLASSPATH);
    List<String> command =
        List.of("{{JAVA_HOME}}/bin/java", mainClass, "1><LOG_DIR>/stdout", "2><LOG_DIR>/stderr");
    return ContainerLaunchContext.newInstance(
        Map.of("master.jar", jar), Map.of("CLASSPATH", classpath), command, null, null, null);
  }
}
