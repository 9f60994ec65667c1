package conformance;

import java.io.File;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.regex.Pattern;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/** Runs the checks against the cluster of a conf folder. README.md describes its use. */
public final class Conformance {
  private static final int PARALLEL_CHECKS = 5;
  private static final List<Class<? extends Topic>> TOPICS =
      List.of(
          TokenChecks.class,
          ExpiryChecks.class,
          ApplicationChecks.class,
          AttemptChecks.class,
          ClusterChecks.class,
          MasterChecks.class,
          ContainerChecks.class,
          UpgradeChecks.class,
          DelegationChecks.class,
          AccessChecks.class,
          AttributeChecks.class,
          FeatureChecks.class,
          TrackerChecks.class,
          AdminChecks.class);

  private final Cluster cluster;
  private final AtomicInteger failures = new AtomicInteger();

  private Conformance(Cluster cluster) {
    this.cluster = cluster;
  }

  /** Takes the conf folder, then any number of KEY=VALUE settings. */
  public static void main(String[] args) throws Exception {
    if (args.length == 0 || !Files.isDirectory(Paths.get(args[0]))) {
      System.err.println("usage: conformance.Conformance CONF_DIR [KEY=VALUE]...");
      System.exit(2);
    }
    Configuration conf = configuration(args[0], Arrays.asList(args).subList(1, args.length));
    UserGroupInformation.setConfiguration(conf);
    System.exit(new Conformance(new Cluster(conf)).run(conf.get("conformance.only", "")) ? 0 : 1);
  }

  private static Configuration configuration(String dir, List<String> settings) {
    Configuration conf = new YarnConfiguration();
    for (String name : List.of("core-site.xml", "hdfs-site.xml", "yarn-site.xml")) {
      conf.addResource(new Path(new File(dir, name).toURI()));
    }
    for (String setting : settings) {
      String[] parts = setting.split("=", 2);
      if (parts.length < 2) {
        throw new IllegalArgumentException(setting + " is not of the form KEY=VALUE");
      }
      conf.set(parts[0], parts[1]);
    }
    return conf;
  }

  private boolean run(String only) throws InterruptedException {
    Pattern wanted = Pattern.compile(only);
    List<Method> checks =
        TOPICS.stream()
            .flatMap(
                topic ->
                    Arrays.stream(topic.getDeclaredMethods())
                        .sorted(Comparator.comparing(Method::getName)))
            .filter(
                method ->
                    method.isAnnotationPresent(Check.class) && wanted.matcher(name(method)).find())
            .toList();
    ExecutorService pool = Executors.newFixedThreadPool(PARALLEL_CHECKS);
    pool.invokeAll(
        checks.stream()
            .filter(c -> !alone(c))
            .map(c -> Executors.callable(() -> report(c)))
            .toList());
    checks.stream().filter(Conformance::alone).forEach(this::report);

    if (only.isEmpty()) {
      List<String> missed = cluster.coverage().missed();
      print(missed.isEmpty() ? "PASS" : "FAIL", "everyMethodWasCalled", String.join(", ", missed));
    }
    System.out.printf("%d checks, %d failed%n", checks.size(), failures.get());
    return failures.get() == 0 && !checks.isEmpty();
  }

  private void report(Method check) {
    try {
      perform(check);
      print("PASS", name(check), "");
    } catch (Exception e) {
      Throwable cause = e instanceof InvocationTargetException ? e.getCause() : e;
      if (cause instanceof Expect.Skip) {
        print("SKIP", name(check), cause.getMessage());
      } else {
        print("FAIL", name(check), place(check, cause) + Expect.brief(cause));
      }
    }
  }

  @SuppressWarnings("try") // see Topic
  private void perform(Method check) throws Exception {
    try (Topic topic = (Topic) check.getDeclaringClass().getDeclaredConstructor().newInstance()) {
      topic.setUp(cluster);
      check.invoke(topic);
    }
  }

  private void print(String verdict, String name, String detail) {
    if ("FAIL".equals(verdict)) {
      failures.incrementAndGet();
    }
    System.out.println((verdict + " " + name + " " + detail).strip());
  }

  private static String place(Method check, Throwable failure) {
    return Arrays.stream(failure.getStackTrace())
        .filter(frame -> frame.getMethodName().equals(check.getName()))
        .map(frame -> frame.getFileName() + ":" + frame.getLineNumber() + ": ")
        .findFirst()
        .orElse("");
  }

  private static boolean alone(Method check) {
    return check.getAnnotation(Check.class).alone();
  }

  private static String name(Method check) {
    return check.getDeclaringClass().getSimpleName().replace("Checks", ".") + check.getName();
  }
}
