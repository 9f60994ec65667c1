import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.storage.StorageLevel;
import org.apache.spark.util.LongAccumulator;
import scala.Tuple2;

/**
 * Counts words, and reads the shuffle again once every executor that wrote it has been released.
 * Arguments: the input, the output, and a local folder whose files let the job go on.
 */
public final class TwoStages {
  private TwoStages() {}

  /** Fails if a line is read or mapped twice. */
  public static void main(String[] args) throws Exception {
    try (JavaSparkContext spark = new JavaSparkContext(new SparkConf().setAppName("two stages"))) {
      LongAccumulator work = spark.sc().longAccumulator();
      JavaRDD<String> words =
          spark
              .textFile(args[0])
              .flatMap(
                  line -> {
                    work.add(1);
                    return List.of(line.split(" ")).iterator();
                  })
              .persist(StorageLevel.DISK_ONLY());
      JavaPairRDD<String, Integer> counts =
          words
              .mapToPair(
                  word -> {
                    work.add(1);
                    return new Tuple2<>(word, 1);
                  })
              .reduceByKey(Integer::sum, 3);
      counts.count();
      long once = work.value();
      pause(spark, Path.of(args[2], "written"));

      counts.map(pair -> pair._1() + " " + pair._2()).saveAsTextFile(args[1]);
      long cached = words.count();
      if (cached == 0 || !work.value().equals(once)) {
        throw new IllegalStateException("work of " + once + " grew to " + work.value());
      }
      pause(spark, Path.of(args[2], "read"));

      counts.rdd().cleanShuffleDependencies(true);
      words.unpersist(true);
      pause(spark, Path.of(args[2], "removed"));
    }
  }

  /** Waits until only the driver is left, says so, and waits for a file. */
  private static void pause(JavaSparkContext spark, Path go) throws InterruptedException {
    while (spark.sc().getExecutorMemoryStatus().size() > 1) {
      Thread.sleep(50);
    }
    System.out.println("paused: " + go.getFileName());
    while (!Files.exists(go)) {
      Thread.sleep(50);
    }
  }
}
