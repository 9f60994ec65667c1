package handwritten;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.yarn.api.protocolrecords.AllocateResponse;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.api.records.FinalApplicationStatus;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.client.api.AMRMClient;
import org.apache.hadoop.yarn.client.api.AMRMClient.ContainerRequest;
import org.apache.hadoop.yarn.client.api.NMClient;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/** Runs three workers, each of which prints its number and exits with it. */
public final class Master {
  private static final int WORKERS = 3;

  private Master() {}

  /** Takes no arguments. */
  public static void main(String[] args) throws Exception {
    YarnConfiguration conf = new YarnConfiguration();
    try (AMRMClient<ContainerRequest> rm = AMRMClient.createAMRMClient();
        NMClient nodes = NMClient.createNMClient()) {
      rm.init(conf);
      rm.start();
      nodes.init(conf);
      nodes.start();
      rm.registerApplicationMaster("", 0, "");
      List<ContainerRequest> requests = new ArrayList<>();
      for (int i = 0; i < WORKERS; i++) {
        requests.add(request());
      }
      requests.forEach(rm::addContainerRequest);
      List<Integer> statuses = new ArrayList<>();
      List<ContainerId> started = new ArrayList<>();
      while (statuses.size() < WORKERS) {
        AllocateResponse reply = rm.allocate((float) statuses.size() / WORKERS);
        for (Container container : reply.getAllocatedContainers()) {
          if (started.size() == WORKERS) {
            // Asks are absolute counts, so one that crosses a grant earns a spare container.
            rm.releaseAssignedContainer(container.getId());
            continue;
          }
          rm.removeContainerRequest(requests.get(started.size()));
          nodes.startContainer(container, worker(started.size()));
          started.add(container.getId());
        }
        reply.getCompletedContainersStatuses().stream()
            .filter(done -> started.contains(done.getContainerId()))
            .forEach(done -> statuses.add(done.getExitStatus()));
        Thread.sleep(50);
      }
      System.out.println("exit statuses " + statuses.stream().sorted().toList());
      rm.unregisterApplicationMaster(FinalApplicationStatus.SUCCEEDED, "", "");
    }
  }

  static ContainerRequest request() {
    return new ContainerRequest(Resource.newInstance(128, 1), null, null, Priority.newInstance(0));
  }

  static ContainerLaunchContext worker(int number) {
    return ContainerLaunchContext.newInstance(Map.of(), Map.of("NUMBER", Integer.toString(number)),
        List.of("echo worker $NUMBER 1><LOG_DIR>/stdout; exit $NUMBER"), null, null, null);
  }
}
