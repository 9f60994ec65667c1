package stepped;

import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Timer;
import java.util.TimerTask;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CountDownLatch;
import org.apache.commons.lang3.reflect.FieldUtils;
import org.apache.commons.lang3.reflect.MethodUtils;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FSAppAttempt;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FSQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FSSchedulerNode;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler;
import org.apache.hadoop.yarn.util.resource.Resources;

/**
 * Runs the Fair scheduler's preemption on the caller's thread, and fixes the two orders that stock
 * leaves to chance. Starved applications are served as two threads happen to interleave, and a
 * node's containers are looked at in the hash order of ids that contain the time of the start.
 */
final class FairPreemption {
  private final FairScheduler scheduler;
  private final Thread thread;
  private final Method canLose = accessible("canContainerBePreempted");
  private final Method starvation = accessible("getStarvation");
  private FSAppAttempt starved;

  FairPreemption(FairScheduler scheduler) throws Exception {
    this.scheduler = scheduler;
    thread = (Thread) field(scheduler, "preemptionThread");
    thread.interrupt();
    thread.join();
  }

  /** Warns and kills for every starved application, the least starved first. */
  @SuppressWarnings("unchecked")
  void run() throws Exception {
    for (var node : scheduler.getNodeTracker().getAllNodes()) {
      var containers = (Map<ContainerId, Object>) field(node, "launchedContainers");
      if (!(containers instanceof OrderedContainers)) {
        FieldUtils.writeField(node, "launchedContainers", new OrderedContainers(containers), true);
      }
    }
    scheduler.update();
    List<FSAppAttempt> apps = new ArrayList<>();
    Object found = field(scheduler.getContext(), "starvedApps");
    ((BlockingQueue<FSAppAttempt>) field(found, "appsToProcess")).drainTo(apps);
    apps.sort(
        Comparator.comparing((FSAppAttempt app) -> (Resource) call(starvation, app))
            .thenComparing(FSAppAttempt::getApplicationId));
    List<RMContainer> victims = new ArrayList<>();
    for (FSAppAttempt app : apps) {
      starved = app;
      victims.addAll(
          (List<RMContainer>)
              MethodUtils.invokeMethod(thread, true, "identifyContainersToPreempt", app));
    }
    starved = null;
    MethodUtils.invokeMethod(thread, true, "preemptContainers", victims);
    var killed = new CountDownLatch(1);
    var afterTheKills =
        new TimerTask() {
          @Override
          public void run() {
            killed.countDown();
          }
        };
    timer().schedule(afterTheKills, 1);
    killed.await();
  }

  /**
   * Gives the freed room to those for whom it was taken, as a heartbeat does first. The rest of
   * that heartbeat would judge a master by the room that was free before, so it is left out.
   */
  void handOver() throws Exception {
    Method assign =
        FairScheduler.class.getDeclaredMethod("assignPreemptedContainers", FSSchedulerNode.class);
    assign.setAccessible(true);
    for (FSSchedulerNode node : scheduler.getNodeTracker().getAllNodes()) {
      assign.invoke(null, node);
    }
  }

  void stop() throws IllegalAccessException {
    timer().cancel();
  }

  private Timer timer() throws IllegalAccessException {
    return (Timer) field(thread, "preemptionTimer");
  }

  /**
   * Offers first the containers that can go, of those the ones nearest to the starved application
   * in the tree, with its own last, and then the newest.
   */
  private final class OrderedContainers extends HashMap<ContainerId, Object> {
    private static final long serialVersionUID = 1;

    OrderedContainers(Map<ContainerId, Object> containers) {
      super(containers);
    }

    @Override
    public Collection<Object> values() {
      if (starved == null || isEmpty()) {
        return super.values();
      }
      List<Candidate> candidates = new ArrayList<>();
      Field held =
          FieldUtils.getField(super.values().iterator().next().getClass(), "container", true);
      for (Object entry : super.values()) {
        try {
          candidates.add(candidate(entry, (RMContainer) held.get(entry)));
        } catch (IllegalAccessException e) {
          throw new IllegalStateException(e);
        }
      }
      candidates.sort(
          Comparator.comparing(Candidate::kept)
              .thenComparing(Candidate::distance)
              .thenComparing(Candidate::id, Comparator.reverseOrder()));
      // Stock keeps the order of the masters, and reverses that of the tasks.
      List<Object> entries = new ArrayList<>();
      for (Candidate c : candidates) {
        entries.add(c.master() ? entries.size() : 0, c.entry());
      }
      return entries;
    }
  }

  private record Candidate(
      Object entry, ContainerId id, boolean master, boolean kept, int distance) {}

  private Candidate candidate(Object entry, RMContainer container) {
    FSAppAttempt owner = scheduler.getSchedulerApp(container.getApplicationAttemptId());
    int distance = 0;
    for (FSQueue q = starved.getQueue();
        !(owner.getQueueName() + ".").startsWith(q.getName() + ".");
        q = q.getParent()) {
      distance++;
    }
    return new Candidate(
        entry,
        container.getContainerId(),
        container.isAMContainer(),
        !(boolean) call(canLose, owner, container, Resources.none()),
        owner == starved ? Integer.MAX_VALUE : distance);
  }

  private static Method accessible(String name) {
    for (Method method : FSAppAttempt.class.getDeclaredMethods()) {
      if (method.getName().equals(name)) {
        method.setAccessible(true);
        return method;
      }
    }
    throw new IllegalArgumentException(name);
  }

  private static Object call(Method method, Object owner, Object... arguments) {
    try {
      return method.invoke(owner, arguments);
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    }
  }

  private static Object field(Object owner, String name) throws IllegalAccessException {
    return FieldUtils.readField(owner, name, true);
  }
}
