package org.apache.hadoop.yarn.server;

import java.io.PrintStream;
import java.util.List;
import org.junit.runner.Description;
import org.junit.runner.JUnitCore;
import org.junit.runner.Request;
import org.junit.runner.manipulation.Filter;
import org.junit.runner.notification.Failure;
import org.junit.runner.notification.RunListener;

/**
 * Runs the named methods of one JUnit class, and prints a PASSED line for each that ran to a good
 * end.
 */
public final class RunMethods {
  private RunMethods() {}

  /** Takes the class and then the methods. */
  public static void main(String[] args) throws ClassNotFoundException {
    List<String> methods = List.of(args).subList(1, args.length);
    JUnitCore junit = new JUnitCore();
    junit.addListener(new Reporter());
    junit.run(
        Request.aClass(Class.forName(args[0]))
            .filterWith(
                new Filter() {
                  @Override
                  public boolean shouldRun(Description test) {
                    return test.isTest()
                        ? methods.contains(test.getMethodName())
                        : test.getChildren().stream().anyMatch(this::shouldRun);
                  }

                  @Override
                  public String describe() {
                    return methods.toString();
                  }
                }));
    Runtime.getRuntime().halt(0); // Tests leave threads and slow shutdown hooks behind.
  }

  /** A test whose assumption fails has shown nothing, so it counts as failed. */
  private static final class Reporter extends RunListener {
    private final PrintStream out = System.out; // Some tests redirect it.
    private boolean good;

    @Override
    public void testStarted(Description test) {
      good = true;
    }

    @Override
    public void testFailure(Failure failure) {
      good = false;
      failure
          .getTrace()
          .lines()
          .limit(12)
          .forEach(
              line ->
                  out.println(
                      "\nFAILED " + failure.getDescription().getMethodName() + ": " + line));
    }

    @Override
    public void testAssumptionFailure(Failure failure) {
      testFailure(failure);
    }

    @Override
    public void testFinished(Description test) {
      if (good) {
        out.println("\nPASSED " + test.getMethodName());
      }
    }
  }
}
