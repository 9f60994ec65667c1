import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.storm.Config;
import org.apache.storm.StormSubmitter;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.BasicOutputCollector;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.topology.base.BaseBasicBolt;
import org.apache.storm.topology.base.BaseRichSpout;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Submits a topology that counts the words of a file on two workers, and logs each new count. */
public final class WordCount {
  private static final Logger LOG = LoggerFactory.getLogger(WordCount.class);

  static final class Lines extends BaseRichSpout {
    private final ArrayList<String> lines;
    private transient SpoutOutputCollector out;
    private int next;

    Lines(List<String> lines) {
      this.lines = new ArrayList<>(lines);
    }

    @Override
    public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector out) {
      this.out = out;
    }

    @Override
    public void nextTuple() {
      if (next < lines.size()) {
        out.emit(new Values(lines.get(next++)));
      }
    }

    @Override
    public void declareOutputFields(OutputFieldsDeclarer fields) {
      fields.declare(new Fields("line"));
    }
  }

  static final class Split extends BaseBasicBolt {
    @Override
    public void execute(Tuple line, BasicOutputCollector out) {
      for (String word : line.getString(0).split("\\s+")) {
        if (!word.isEmpty()) {
          out.emit(new Values(word));
        }
      }
    }

    @Override
    public void declareOutputFields(OutputFieldsDeclarer fields) {
      fields.declare(new Fields("word"));
    }
  }

  static final class Count extends BaseBasicBolt {
    private final HashMap<String, Integer> counts = new HashMap<>();

    @Override
    public void execute(Tuple tuple, BasicOutputCollector out) {
      String word = tuple.getString(0);
      LOG.info("count {} {}", word, counts.merge(word, 1, Integer::sum));
    }

    @Override
    public void declareOutputFields(OutputFieldsDeclarer fields) {}
  }

  /** Takes the name of the file. */
  public static void main(String[] args) throws Exception {
    TopologyBuilder topology = new TopologyBuilder();
    topology.setSpout("lines", new Lines(Files.readAllLines(Path.of(args[0]))));
    topology.setBolt("split", new Split(), 2).shuffleGrouping("lines");
    topology.setBolt("count", new Count(), 2).fieldsGrouping("split", new Fields("word"));
    Config conf = new Config();
    conf.setNumWorkers(2);
    conf.setNumAckers(0);
    StormSubmitter.submitTopology("word-count", conf, topology.createTopology());
  }
}
