package conformance;

import java.time.Duration;
import java.util.Collection;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.function.Predicate;
import org.apache.commons.lang3.StringUtils;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.SerializedException;

/** The assertions of the checks. */
final class Expect {
  private static final Duration PATIENCE = Duration.ofSeconds(60);
  private static final int POLL_MILLIS = 50;
  private static final int MAX_DETAIL = 700;

  private Expect() {}

  /** Ends a check that the cluster's configuration rules out. */
  static final class Skip extends RuntimeException {
    private static final long serialVersionUID = 1;

    Skip(String need) {
      super("needs " + need);
    }
  }

  static void assume(boolean condition, String need) {
    if (!condition) {
      throw new Skip(need);
    }
  }

  static void holds(String claim, boolean condition) {
    if (!condition) {
      throw new AssertionError("it is not true that " + claim);
    }
  }

  static void equal(String what, Object want, Object got) {
    if (!Objects.equals(want, got)) {
      throw new AssertionError(what + " is " + got + ", want " + want);
    }
  }

  static void says(String text, String... phrases) {
    for (String phrase : phrases) {
      if (text == null || !text.contains(phrase)) {
        throw new AssertionError("\"" + phrase + "\" is missing from: " + text);
      }
    }
  }

  static <T> T only(String what, Collection<T> items) {
    equal("the number of " + what, 1, items.size());
    return items.iterator().next();
  }

  /** Expects an exception of exactly this class, since clients branch on it. */
  static void fails(Class<? extends Exception> type, String phrase, Callable<?> call) {
    Object result;
    try {
      result = call.call();
    } catch (Exception e) {
      matches(type, phrase, e);
      return;
    }
    throw new AssertionError("want " + type.getSimpleName() + ", got the answer " + result);
  }

  /** Expects a call on several containers to have failed for this one. */
  static void failsFor(
      ContainerId id,
      Class<? extends Exception> type,
      String phrase,
      Map<ContainerId, SerializedException> failures) {
    equal("the failed containers", Set.of(id), failures.keySet());
    matches(type, phrase, failures.get(id).deSerialize());
  }

  private static void matches(Class<? extends Exception> type, String phrase, Throwable got) {
    if (got.getClass() != type || !String.valueOf(got.getMessage()).contains(phrase)) {
      throw new AssertionError(
          "want " + type.getSimpleName() + " saying \"" + phrase + "\", got " + brief(got));
    }
  }

  /** Asks until the answer is good, and returns it. */
  static <T> T await(String what, Callable<T> question, Predicate<T> good) throws Exception {
    long deadline = System.nanoTime() + PATIENCE.toNanos();
    T answer = question.call();
    while (!good.test(answer)) {
      if (System.nanoTime() - deadline > 0) {
        throw new AssertionError("gave up waiting for " + what + "; the last answer was " + answer);
      }
      Thread.sleep(POLL_MILLIS);
      answer = question.call();
    }
    return answer;
  }

  static void awaitEqual(String what, Object want, Callable<?> question) throws Exception {
    await(what + " to be " + want, question, want::equals);
  }

  /** Describes a failure on one line, without the server's stack trace. */
  static String brief(Throwable failure) {
    String text = failure instanceof AssertionError ? failure.getMessage() : failure.toString();
    return StringUtils.abbreviate(
        text.replaceAll("\n\tat .*", "").replaceAll("\\s+", " "), MAX_DETAIL);
  }
}
