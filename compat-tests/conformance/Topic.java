package conformance;

import java.util.ArrayDeque;
import java.util.Deque;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.ApplicationClientProtocol;

/** A group of checks. Each check gets an instance of its own, which cleans up after it. */
@SuppressWarnings("try") // a clean-up may throw anything
abstract class Topic implements AutoCloseable {
  private final Deque<AutoCloseable> cleanups = new ArrayDeque<>();
  private Cluster cluster;

  final void setUp(Cluster target) {
    cluster = target;
  }

  @Override
  public final void close() throws Exception {
    while (!cleanups.isEmpty()) {
      cleanups.pop().close();
    }
  }

  final <T extends AutoCloseable> T closeAfterwards(T thing) {
    cleanups.push(thing);
    return thing;
  }

  final Cluster cluster() {
    return cluster;
  }

  final ApplicationClientProtocol client() {
    return cluster.client();
  }

  final ApplicationClientProtocol as(String user) {
    return cluster.client(UserGroupInformation.createRemoteUser(user));
  }

  /** Returns an application, not yet submitted, whose master is this program. */
  final App unmanaged() throws Exception {
    App app = managed();
    app.context().setUnmanagedAM(true);
    return app;
  }

  /** Returns an application, not yet submitted, whose master is a shell command. */
  final App managed(String... command) throws Exception {
    return closeAfterwards(new App(cluster, command));
  }

  /** Returns the registered master of a new application. */
  final Master master() throws Exception {
    return unmanaged().submit().master().register();
  }

  /** Returns a registered node that exists only in this program. */
  final FakeNode fakeNode() throws Exception {
    return closeAfterwards(new FakeNode(cluster)).join();
  }
}
