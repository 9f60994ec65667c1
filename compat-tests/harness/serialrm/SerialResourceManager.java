import org.apache.hadoop.service.CompositeService;
import org.apache.hadoop.util.ShutdownHookManager;
import org.apache.hadoop.yarn.YarnUncaughtExceptionHandler;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.event.EventHandler;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.SchedulerEvent;

/**
 * Stock's ResourceManager, with the scheduler's events on the thread of all other events.
 *
 * <p>On a thread of its own, a node's heartbeat can grant a master's container during the very call
 * that asks for it. Stock discards that call's reply, and the application then waits for ever.
 */
public final class SerialResourceManager extends ResourceManager {
  @Override
  protected EventHandler<SchedulerEvent> createSchedulerEventDispatcher() {
    return scheduler::handle;
  }

  /** Runs until a signal ends it. */
  public static void main(String[] args) {
    Thread.setDefaultUncaughtExceptionHandler(new YarnUncaughtExceptionHandler());
    try {
      ResourceManager rm = new SerialResourceManager();
      Runnable stop = new CompositeService.CompositeServiceShutdownHook(rm);
      ShutdownHookManager.get().addShutdownHook(stop, SHUTDOWN_HOOK_PRIORITY);
      rm.init(new YarnConfiguration());
      rm.start();
    } catch (RuntimeException | Error e) {
      e.printStackTrace();
      System.exit(1);
    }
  }
}
