package stepped;

import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.commons.lang3.reflect.FieldUtils;
import org.apache.commons.lang3.reflect.MethodUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.util.ReflectionUtils;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.event.AsyncDispatcher;
import org.apache.hadoop.yarn.event.Dispatcher;
import org.apache.hadoop.yarn.event.Event;
import org.apache.hadoop.yarn.event.EventHandler;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;
import org.apache.hadoop.yarn.server.resourcemanager.monitor.capacity.CapacitySchedulerPreemptionContext;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.AbstractYarnScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.ResourceLimits;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.ResourceScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerNode;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.AbstractLeafQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CSQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.common.ResourceCommitRequest;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.SchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FSQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler;

/**
 * Stock's ResourceManager without its web server, and with the scheduler's periodic work done on
 * command. Its decisions are stock's, and no longer depend on how threads interleave.
 */
final class SteppedResourceManager extends ResourceManager {
  private static final long DAY_MS = 86_400_000;

  private final AtomicInteger unhandled = new AtomicInteger();
  private FairPreemption fairPreemption;

  static Configuration withoutTimers(Configuration conf) {
    conf.setLong("yarn.scheduler.fair.update-interval-ms", DAY_MS);
    conf.setLong("yarn.resourcemanager.monitor.capacity.preemption.monitoring_interval", DAY_MS);
    conf.setBoolean("yarn.scheduler.capacity.schedule-asynchronously.enable", false);
    return conf;
  }

  @Override
  protected void startWepApp() {}

  @Override
  @SuppressWarnings("rawtypes")
  protected Dispatcher createDispatcher() {
    return new AsyncDispatcher() {
      @Override
      public EventHandler<Event> getEventHandler() {
        EventHandler<Event> queue = super.getEventHandler();
        return event -> {
          unhandled.incrementAndGet();
          queue.handle(event);
        };
      }

      @Override
      protected void dispatch(Event event) {
        super.dispatch(event);
        synchronized (unhandled) {
          if (unhandled.decrementAndGet() == 0) {
            unhandled.notifyAll();
          }
        }
      }
    };
  }

  @Override
  protected EventHandler<SchedulerEvent> createSchedulerEventDispatcher() {
    return scheduler::handle;
  }

  @Override
  protected ResourceScheduler createScheduler() {
    ResourceScheduler configured = super.createScheduler();
    return configured instanceof CapacityScheduler
        ? ReflectionUtils.newInstance(DriftlessScheduler.class, getConfig())
        : configured;
  }

  /**
   * Sums the users' shares of a queue afresh after each grant, as when a node joins. Otherwise the
   * user limit carries the rounding errors of however many grants a heartbeat happened to make.
   */
  private static final class DriftlessScheduler extends CapacityScheduler {
    @Override
    @SuppressWarnings("rawtypes")
    public boolean tryCommit(Resource cluster, ResourceCommitRequest request, boolean pending) {
      boolean granted = super.tryCommit(cluster, request, pending);
      for (CSQueue queue : getCapacitySchedulerQueueManager().getQueues().values()) {
        if (queue instanceof AbstractLeafQueue leaf) {
          leaf.recalculateQueueUsageRatio(cluster, "");
        }
      }
      return granted;
    }
  }

  /**
   * Has a master's room freed together with that of its tasks, which no node ever starts. Otherwise
   * it would come some heartbeats later, once its node has confirmed the kill.
   */
  private void forgetLaunches() throws IllegalAccessException {
    for (SchedulerNode node :
        ((AbstractYarnScheduler<?, ?>) scheduler).getNodeTracker().getAllNodes()) {
      var containers = (Map<?, ?>) FieldUtils.readField(node, "launchedContainers", true);
      for (RMContainer container : node.getCopiedListOfRunningContainers()) {
        if (container.isAMContainer()) {
          FieldUtils.writeField(
              containers.get(container.getContainerId()), "launchedOnNode", false, true);
        }
      }
    }
  }

  /** Handles every queued event, and brings demands, shares and limits up to date. */
  void catchUp() throws Exception {
    synchronized (unhandled) {
      while (unhandled.get() > 0) {
        unhandled.wait();
      }
    }
    forgetLaunches();
    if (scheduler instanceof FairScheduler fair) {
      FSQueue root = fair.getQueueManager().getRootQueue();
      root.updateDemand();
      root.update(fair.getClusterResource());
      MethodUtils.invokeMethod(fair, true, "updateRootQueueMetrics");
    } else if (scheduler instanceof CapacityScheduler capacity) {
      // As when a node joins. Otherwise an application that the masters' share now admits would
      // wait for the next submission or exit in its own queue.
      var cluster = capacity.getClusterResource();
      int waited;
      do { // one admission changes the count of users, and may allow another
        waited = waitingApplications(capacity);
        capacity.getRootQueue().updateClusterResource(cluster, new ResourceLimits(cluster));
      } while (waitingApplications(capacity) < waited);
    }
  }

  private static int waitingApplications(CapacityScheduler capacity) {
    int count = 0;
    for (CSQueue queue : capacity.getCapacitySchedulerQueueManager().getQueues().values()) {
      if (queue instanceof AbstractLeafQueue leaf) {
        count += leaf.getNumPendingApplications();
      }
    }
    return count;
  }

  /** Warns and kills the containers that one round of preemption chooses. */
  String preempt() throws Exception {
    if (scheduler instanceof CapacityScheduler capacity) {
      var monitor = capacity.getSchedulingMonitorManager().getAvailableSchedulingMonitor();
      OrderedCalculator.install(
          (CapacitySchedulerPreemptionContext) monitor.getSchedulingEditPolicy());
      try {
        monitor.invokePolicy();
        monitor.invokePolicy(); // the first only warns
      } catch (NullPointerException e) {
        return "stock's preemption fails on a parent queue without children";
      }
    } else if (scheduler instanceof FairScheduler fair) {
      if (fairPreemption == null) {
        fairPreemption = new FairPreemption(fair);
      }
      fairPreemption.run();
      catchUp();
      fairPreemption.handOver();
    }
    catchUp();
    return "ok";
  }

  @Override
  protected void serviceStop() throws Exception {
    if (fairPreemption != null) {
      fairPreemption.stop();
    }
    super.serviceStop();
  }

  long grants() {
    return scheduler.getRootQueueMetrics().getAggregateAllocatedContainers();
  }
}
