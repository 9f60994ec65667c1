import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.client.api.AMRMClient;
import org.apache.hadoop.yarn.client.api.AMRMClient.ContainerRequest;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.util.Records;

/** An unmanaged master on stock's libraries that always wants one container, and gives it back. */
public final class Asker {
  private static final int PAUSE_MS = 100;
  private static final int MEMORY_MB = 1024;
  private static final int EPOCH_SHIFT = 40;

  private Asker() {}

  /**
   * Prints the time of the first grant of each ResourceManager's term, until it is killed.
   *
   * @param args none
   * @throws Exception if a call fails for good
   */
  public static void main(final String[] args) throws Exception {
    YarnConfiguration conf = new YarnConfiguration();
    submit(conf);
    AMRMClient<ContainerRequest> rm = AMRMClient.createAMRMClient();
    rm.init(conf);
    rm.start();
    rm.registerApplicationMaster("", 0, "");
    ContainerRequest ask =
        new ContainerRequest(
            Resource.newInstance(MEMORY_MB, 1), null, null, Priority.newInstance(1));
    rm.addContainerRequest(ask);
    long epoch = -1;
    int terms = 0;
    while (true) {
      for (Container container : rm.allocate(0).getAllocatedContainers()) {
        if (container.getId().getContainerId() >> EPOCH_SHIFT != epoch) {
          epoch = container.getId().getContainerId() >> EPOCH_SHIFT;
          terms++;
          System.out.println("term " + terms + " granted at " + System.currentTimeMillis());
        }
        rm.releaseAssignedContainer(container.getId());
        rm.removeContainerRequest(ask);
        rm.addContainerRequest(ask);
      }
      Thread.sleep(PAUSE_MS);
    }
  }

  private static void submit(final YarnConfiguration conf) throws Exception {
    try (YarnClient client = YarnClient.createYarnClient()) {
      client.init(conf);
      client.start();
      ApplicationSubmissionContext context =
          client.createApplication().getApplicationSubmissionContext();
      context.setUnmanagedAM(true);
      context.setAMContainerSpec(Records.newRecord(ContainerLaunchContext.class));
      ApplicationId id = client.submitApplication(context);
      while (client.getAMRMToken(id) == null) {
        Thread.sleep(PAUSE_MS);
      }
      UserGroupInformation.getCurrentUser().addToken(client.getAMRMToken(id));
    }
  }
}
