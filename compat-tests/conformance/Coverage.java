package conformance;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.hadoop.yarn.api.ApplicationClientProtocol;
import org.apache.hadoop.yarn.api.ApplicationMasterProtocol;
import org.apache.hadoop.yarn.api.ContainerManagementProtocol;
import org.apache.hadoop.yarn.server.api.ResourceManagerAdministrationProtocol;
import org.apache.hadoop.yarn.server.api.ResourceTracker;

/** Records which methods of the five protocols have been called. */
final class Coverage {
  private static final List<Class<?>> PROTOCOLS =
      List.of(
          ApplicationClientProtocol.class,
          ApplicationMasterProtocol.class,
          ContainerManagementProtocol.class,
          ResourceTracker.class,
          ResourceManagerAdministrationProtocol.class);

  private final Set<String> called = ConcurrentHashMap.newKeySet();

  /** Returns a stand-in for a stub that records each call and passes it on. */
  <T> T watch(Class<T> protocol, Object stub) {
    InvocationHandler handler =
        (self, method, args) -> {
          called.add(name(protocol, method));
          try {
            return method.invoke(stub, args);
          } catch (InvocationTargetException e) {
            throw e.getCause();
          }
        };
    return protocol.cast(
        Proxy.newProxyInstance(protocol.getClassLoader(), new Class<?>[] {protocol}, handler));
  }

  List<String> missed() {
    return PROTOCOLS.stream()
        .flatMap(
            protocol -> Arrays.stream(protocol.getMethods()).map(method -> name(protocol, method)))
        .filter(name -> !called.contains(name))
        .sorted()
        .toList();
  }

  private static String name(Class<?> protocol, Method method) {
    return protocol.getSimpleName() + "." + method.getName();
  }
}
