package stepped;

import java.util.Collection;
import java.util.Timer;
import java.util.TimerTask;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.Lock;
import org.apache.commons.lang3.reflect.FieldUtils;
import org.apache.commons.lang3.reflect.MethodUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.event.AsyncDispatcher;
import org.apache.hadoop.yarn.event.Dispatcher;
import org.apache.hadoop.yarn.event.Event;
import org.apache.hadoop.yarn.event.EventHandler;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.ResourceLimits;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.SchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FSQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler;
import org.apache.hadoop.yarn.util.resource.Resources;

/**
 * Stock's ResourceManager without its web server, and with the scheduler's periodic work done on
 * command. Its decisions are stock's, and no longer depend on how threads interleave.
 */
final class SteppedResourceManager extends ResourceManager {
  private static final long DAY_MS = 86_400_000;

  private final AtomicInteger unhandled = new AtomicInteger();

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

  /** Handles every queued event, and brings demands, shares and limits up to date. */
  void catchUp() throws Exception {
    synchronized (unhandled) {
      while (unhandled.get() > 0) {
        unhandled.wait();
      }
    }
    if (scheduler instanceof FairScheduler fair) {
      FSQueue root = fair.getQueueManager().getRootQueue();
      root.updateDemand();
      root.update(fair.getClusterResource());
      MethodUtils.invokeMethod(fair, true, "updateRootQueueMetrics");
    } else if (scheduler instanceof CapacityScheduler capacity) {
      // As when a node joins. Otherwise an application that the masters' share now admits would
      // wait for the next submission or exit in its own queue.
      var cluster = capacity.getClusterResource();
      capacity.getRootQueue().updateClusterResource(cluster, new ResourceLimits(cluster));
    }
  }

  /**
   * Warns and kills the containers that one round of preemption chooses. Returns "ok", or why the
   * result is nothing to go by: the Fair scheduler takes from those who can spare in hash order.
   */
  String preempt() throws Exception {
    boolean certain = true;
    if (scheduler instanceof CapacityScheduler capacity) {
      var monitor = capacity.getSchedulingMonitorManager().getAvailableSchedulingMonitor();
      try {
        monitor.invokePolicy();
        monitor.invokePolicy(); // the first only warns
      } catch (NullPointerException e) {
        return "stock's preemption fails on a parent queue without children";
      }
    } else if (scheduler instanceof FairScheduler fair) {
      int containers = fair.getRootQueueMetrics().getAllocatedContainers();
      boolean masters = lenders(fair, false) == 0;
      int lenders = lenders(fair, masters);
      preemptFair(fair);
      boolean killed = fair.getRootQueueMetrics().getAllocatedContainers() < containers;
      certain = !killed || lenders == 1 || lenders(fair, masters) == 0;
    }
    catchUp();
    return certain ? "ok" : "stock chooses victims by chance";
  }

  /** Counts the applications that can spare a task, or their master. */
  private static int lenders(FairScheduler fair, boolean masters) throws Exception {
    int count = 0;
    for (var application : fair.getSchedulerApplications().values()) {
      var attempt = application.getCurrentAppAttempt();
      for (var container : attempt.getLiveContainers()) {
        if (container.isAMContainer() == masters) {
          Object[] question = {container, Resources.none()};
          if ((boolean)
              MethodUtils.invokeMethod(attempt, true, "canContainerBePreempted", question)) {
            count++;
          }
          break;
        }
      }
    }
    return count;
  }

  private static void preemptFair(FairScheduler fair) throws Exception {
    var thread = (Thread) field(fair, "preemptionThread");
    Thread.sleep((long) field(thread, "delayBeforeNextStarvationCheck") + 1);
    Object starved = field(fair.getContext(), "starvedApps");
    var apps = (Collection<?>) field(starved, "appsToProcess");
    var lock = (Lock) field(fair, "writeLock");
    lock.lock(); // or the thread may see an application's dues half worked out
    try {
      fair.update();
    } finally {
      lock.unlock();
    }
    while (!apps.isEmpty()
        || field(starved, "appBeingProcessed") != null
        || thread.getState() != Thread.State.WAITING) {
      Thread.sleep(1);
    }
    var killed = new CountDownLatch(1);
    var afterTheKills =
        new TimerTask() {
          @Override
          public void run() {
            killed.countDown();
          }
        };
    ((Timer) field(thread, "preemptionTimer")).schedule(afterTheKills, 1);
    killed.await();
  }

  long grants() {
    return scheduler.getRootQueueMetrics().getAggregateAllocatedContainers();
  }

  private static Object field(Object owner, String name) throws IllegalAccessException {
    return FieldUtils.readField(owner, name, true);
  }
}
