import java.io.DataOutputStream;
import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.spark.network.TransportContext;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.apache.spark.network.client.TransportClient;
import org.apache.spark.network.client.TransportClientBootstrap;
import org.apache.spark.network.client.TransportClientFactory;
import org.apache.spark.network.crypto.AuthClientBootstrap;
import org.apache.spark.network.sasl.ShuffleSecretManager;
import org.apache.spark.network.server.NoOpRpcHandler;
import org.apache.spark.network.shuffle.BlockFetchingListener;
import org.apache.spark.network.shuffle.DownloadFile;
import org.apache.spark.network.shuffle.DownloadFileManager;
import org.apache.spark.network.shuffle.OneForOneBlockFetcher;
import org.apache.spark.network.shuffle.SimpleDownloadFile;
import org.apache.spark.network.shuffle.protocol.ExecutorShuffleInfo;
import org.apache.spark.network.shuffle.protocol.RegisterExecutor;
import org.apache.spark.network.util.MapConfigProvider;
import org.apache.spark.network.util.TransportConf;

/**
 * Registers and fetches through the client classes that Spark 2.4 to 4 have in common. Arguments:
 * the application, its folder, and lists of "key=value" to try. Each try prints one line.
 */
public final class ShuffleClient {
  private static final int SUBFOLDERS = 64;
  private static final int[] OFFSETS = {0, 100, 100, 300_000};
  private static final long PATIENCE_MS = 120_000;

  private final String app;
  private final String[] folders;
  private final byte[] data = new byte[OFFSETS[OFFSETS.length - 1]];

  private ShuffleClient(String app, String folder) throws IOException {
    this.app = app;
    folders = new String[] {folder + "/blockmgr-a", folder + "/blockmgr-b"};
    new Random(1).nextBytes(data);
    Files.write(file("rdd_1_2").toPath(), data);
    Files.write(file("shuffle_0_7_0.data").toPath(), data);
    try (var index = new DataOutputStream(new FileOutputStream(file("shuffle_0_7_0.index")))) {
      for (int offset : OFFSETS) {
        index.writeLong(offset);
      }
    }
  }

  /** Prints "ok", or the error, for each try. */
  public static void main(String[] args) throws IOException {
    ShuffleClient client = new ShuffleClient(args[0], args[1]);
    for (String list : Arrays.copyOfRange(args, 2, args.length)) {
      Map<String, String> settings = new HashMap<>(Map.of("spark.shuffle.io.clientThreads", "1"));
      for (String pair : list.split(",")) {
        settings.put(pair.split("=")[0], pair.split("=")[1]);
      }
      try {
        client.tryWith(settings);
        System.out.println("result: ok");
      } catch (Exception e) {
        System.out.println("result: " + e.toString().replace('\n', ' '));
      }
    }
    System.exit(0);
  }

  private File file(String name) {
    int hash = Math.abs(name.hashCode());
    String below = String.format("%02x", hash / folders.length % SUBFOLDERS);
    File folder = new File(folders[hash % folders.length], below);
    folder.mkdirs();
    return new File(folder, name);
  }

  private void tryWith(Map<String, String> settings) throws Exception {
    TransportConf conf = new TransportConf("shuffle", new MapConfigProvider(settings));
    List<TransportClientBootstrap> logins = new ArrayList<>();
    if (settings.containsKey("secret")) {
      ShuffleSecretManager secrets = new ShuffleSecretManager();
      secrets.registerApp(app, settings.get("secret"));
      logins.add(new AuthClientBootstrap(conf, app, secrets));
    }
    TransportClientFactory factory =
        new TransportContext(conf, new NoOpRpcHandler()).createClientFactory(logins);
    try (TransportClient client =
        factory.createClient("localhost", Integer.parseInt(settings.get("port")))) {
      ExecutorShuffleInfo info = new ExecutorShuffleInfo(folders, SUBFOLDERS, "sort");
      String registered = settings.getOrDefault("application", app);
      client.sendRpcSync(new RegisterExecutor(registered, "1", info).toByteBuffer(), PATIENCE_MS);
      for (DownloadFileManager toDisk : new DownloadFileManager[] {null, new TemporaryFiles()}) {
        Fetcher fetcher = new Fetcher(client, conf, toDisk);
        for (int i = 0; i < OFFSETS.length - 1; i++) {
          if (toDisk == null || OFFSETS[i] < OFFSETS[i + 1]) {
            fetcher.check("shuffle_0_7_" + i, OFFSETS[i], OFFSETS[i + 1]);
          }
        }
        fetcher.check("rdd_1_2", 0, data.length);
        if (settings.containsKey("ranges")) {
          fetcher.check("shuffle_0_7_0_3", 0, data.length);
        }
      }
    }
  }

  /** Fetches one block at a time. */
  private final class Fetcher implements BlockFetchingListener {
    private final TransportClient client;
    private final TransportConf conf;
    private final DownloadFileManager toDisk;
    private volatile CompletableFuture<Boolean> matches;
    private volatile ByteBuffer wanted;

    Fetcher(TransportClient client, TransportConf conf, DownloadFileManager toDisk) {
      this.client = client;
      this.conf = conf;
      this.toDisk = toDisk;
    }

    void check(String block, int start, int end) throws Exception {
      matches = new CompletableFuture<>();
      wanted = ByteBuffer.wrap(data, start, end - start);
      new OneForOneBlockFetcher(client, app, "1", new String[] {block}, this, conf, toDisk).start();
      if (!matches.get(PATIENCE_MS, TimeUnit.MILLISECONDS)) {
        throw new IOException(block + " has other bytes than were written");
      }
    }

    @Override
    public void onBlockFetchSuccess(String block, ManagedBuffer received) {
      try {
        matches.complete(received.nioByteBuffer().equals(wanted));
      } catch (IOException e) {
        matches.completeExceptionally(e);
      }
    }

    @Override
    public void onBlockFetchFailure(String block, Throwable cause) {
      matches.completeExceptionally(cause);
    }
  }

  /** Makes Spark ask for streams, as it does for blocks too large for memory. */
  private static final class TemporaryFiles implements DownloadFileManager {
    @Override
    public DownloadFile createTempFile(TransportConf conf) {
      return new SimpleDownloadFile(new File("block-" + System.nanoTime()), conf);
    }

    @Override
    public boolean registerTempFileToClean(DownloadFile file) {
      return true;
    }
  }
}
