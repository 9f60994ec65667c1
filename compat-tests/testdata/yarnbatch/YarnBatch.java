import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Base64;
import org.apache.hadoop.util.ToolRunner;
import org.apache.hadoop.yarn.client.cli.ApplicationCLI;
import org.apache.hadoop.yarn.client.cli.ClusterCLI;
import org.apache.hadoop.yarn.client.cli.LogsCLI;
import org.apache.hadoop.yarn.client.cli.NodeCLI;
import org.apache.hadoop.yarn.client.cli.QueueCLI;
import org.apache.hadoop.yarn.client.cli.RMAdminCLI;
import org.apache.hadoop.yarn.client.cli.YarnCLI;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.webapp.util.WebServiceClient;

/** Runs many {@code yarn} commands in one JVM. */
public final class YarnBatch {
  private static final int EXIT_MASK = 0xff;

  private YarnBatch() {}

  /**
   * Prints a line for each command: its exit status, and its output in base64.
   *
   * @param commands one command each, with spaces between its words
   * @throws Exception if the web client cannot be set up
   */
  public static void main(final String[] commands) throws Exception {
    PrintStream results = System.out;
    WebServiceClient.initialize(new YarnConfiguration());
    for (String command : commands) {
      ByteArrayOutputStream output = new ByteArrayOutputStream();
      System.setOut(new PrintStream(output, true, StandardCharsets.UTF_8));
      int status;
      try {
        status = run(command.split(" ")) & EXIT_MASK;
      } catch (Exception uncaught) {
        System.err.println(command + ": " + uncaught);
        status = 1;
      }
      String text = Base64.getEncoder().encodeToString(output.toByteArray());
      results.println(status + " " + text);
    }
    System.exit(0);
  }

  private static int run(final String[] words) throws Exception {
    String[] args = Arrays.copyOfRange(words, 1, words.length);
    return switch (words[0]) {
      case "node" -> run(new NodeCLI(), args);
      case "queue" -> run(new QueueCLI(), args);
      case "cluster" -> run(new ClusterCLI(), args);
      case "rmadmin" -> ToolRunner.run(new RMAdminCLI(), args);
      case "logs" -> logs(args);
      default -> run(new ApplicationCLI(),
          ApplicationCLI.preProcessArgs(words));
    };
  }

  private static int run(final YarnCLI cli, final String[] args)
      throws Exception {
    cli.setSysOutPrintStream(System.out);
    cli.setSysErrPrintStream(System.err);
    return ToolRunner.run(cli, args);
  }

  private static int logs(final String[] args) throws Exception {
    LogsCLI cli = new LogsCLI();
    cli.setConf(new YarnConfiguration());
    return cli.run(args);
  }
}
