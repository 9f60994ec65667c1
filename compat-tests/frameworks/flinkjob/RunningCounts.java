import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.api.common.serialization.SimpleStringEncoder;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.connector.file.sink.FileSink;
import org.apache.flink.core.fs.Path;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.filesystem.bucketassigners.BasePathBucketAssigner;
import org.apache.flink.streaming.api.functions.sink.filesystem.rollingpolicies.OnCheckpointRollingPolicy;

/** Deals numbers out to keys, and writes each key's count after each. Usage: NUMBERS KEYS OUT. */
public final class RunningCounts {
  /** Crawls until the job has failed once, so that it cannot end before the test has struck. */
  static final class Deal extends RichMapFunction<Long, Long> {
    private final long keys;

    Deal(long keys) {
      this.keys = keys;
    }

    @Override
    public Long map(Long number) throws InterruptedException {
      if (getRuntimeContext().getTaskInfo().getAttemptNumber() == 0) {
        Thread.sleep(50);
      }
      return number % keys;
    }
  }

  static final class Count extends RichMapFunction<Long, String> {
    private transient ValueState<Long> seen;

    @Override
    public void open(OpenContext context) {
      seen = getRuntimeContext().getState(new ValueStateDescriptor<>("seen", Long.class));
    }

    @Override
    public String map(Long key) throws Exception {
      seen.update(seen.value() == null ? 1 : seen.value() + 1);
      return key + " " + seen.value();
    }
  }

  /** Runs the job. */
  public static void main(String[] args) throws Exception {
    StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
    env.fromSequence(1, Long.parseLong(args[0]))
        .map(new Deal(Long.parseLong(args[1])))
        .keyBy(key -> key)
        .map(new Count())
        .sinkTo(
            FileSink.forRowFormat(new Path(args[2]), new SimpleStringEncoder<String>())
                .withBucketAssigner(new BasePathBucketAssigner<>())
                .withRollingPolicy(OnCheckpointRollingPolicy.build())
                .build());
    env.execute("running counts");
  }
}
