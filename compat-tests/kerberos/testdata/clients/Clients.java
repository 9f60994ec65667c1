import java.io.InputStream;
import java.net.HttpURLConnection;
import java.net.URL;
import java.nio.charset.StandardCharsets;
import java.security.PrivilegedExceptionAction;
import javax.net.ssl.HttpsURLConnection;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.security.authentication.client.AuthenticatedURL;
import org.apache.hadoop.security.authentication.client.ConnectionConfigurator;
import org.apache.hadoop.security.authentication.util.FileSignerSecretProvider;
import org.apache.hadoop.security.authentication.util.Signer;
import org.apache.hadoop.security.ssl.SSLFactory;
import org.apache.hadoop.security.token.Token;
import org.apache.hadoop.security.token.delegation.web.DelegationTokenAuthenticatedURL;
import org.apache.hadoop.util.ToolRunner;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.client.cli.LogsCLI;
import org.apache.hadoop.yarn.client.cli.RMAdminCLI;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.security.client.RMDelegationTokenIdentifier;
import org.apache.hadoop.yarn.util.ConverterUtils;
import org.apache.hadoop.yarn.webapp.util.WebServiceClient;

/**
 * Uses stock's clients on a secure cluster, and prints a line for each outcome. The arguments are a
 * keytab for alice, oozie and boss, the web's address, and a container of alice's that is running.
 */
public final class Clients {
  private Clients() {}

  private static void report(
      String name, UserGroupInformation user, PrivilegedExceptionAction<Object> action) {
    try {
      System.out.println(name + ": " + user.doAs(action));
    } catch (Exception e) {
      System.out.println(name + ": " + e.toString().lines().findFirst().orElse(""));
    }
  }

  /** Says who the ResourceManager takes the caller for. */
  private static String whoAmI(Configuration conf) throws Exception {
    try (YarnClient client = YarnClient.createYarnClient()) {
      client.init(conf);
      client.start();
      Token<RMDelegationTokenIdentifier> token =
          ConverterUtils.convertFromYarn(client.getRMDelegationToken(new Text("boss")), new Text());
      RMDelegationTokenIdentifier id = token.decodeIdentifier();
      return id.getOwner() + " via <" + id.getRealUser() + ">";
    }
  }

  private static String read(HttpURLConnection connection) throws Exception {
    if (connection.getResponseCode() != HttpURLConnection.HTTP_OK) {
      return "status " + connection.getResponseCode();
    }
    try (InputStream body = connection.getInputStream()) {
      String text = new String(body.readAllBytes(), StandardCharsets.UTF_8);
      return text.contains("amContainerLogs") ? "sees it" : "does not see it";
    }
  }

  /** Runs them all. */
  public static void main(String[] args) throws Exception {
    Configuration conf = new YarnConfiguration();
    final UserGroupInformation alice =
        UserGroupInformation.loginUserFromKeytabAndReturnUGI("alice", args[0]);
    final UserGroupInformation oozie =
        UserGroupInformation.loginUserFromKeytabAndReturnUGI("oozie", args[0]);
    final UserGroupInformation boss =
        UserGroupInformation.loginUserFromKeytabAndReturnUGI("boss", args[0]);

    for (String level : new String[] {"authentication", "integrity", "privacy"}) {
      Configuration at = new Configuration(conf);
      at.set("hadoop.rpc.protection", level);
      // Another login makes another connection.
      report(
          level,
          UserGroupInformation.loginUserFromKeytabAndReturnUGI("alice", args[0]),
          () -> whoAmI(at));
    }
    for (String user : new String[] {"alice", "bob"}) {
      report("as " + user, UserGroupInformation.createProxyUser(user, oozie), () -> whoAmI(conf));
    }
    report("simple", UserGroupInformation.createRemoteUser("boss"), () -> whoAmI(conf));
    PrivilegedExceptionAction<Object> refresh =
        () -> ToolRunner.run(conf, new RMAdminCLI(), new String[] {"-refreshServiceAcl"});
    report("refresh by boss", boss, refresh);
    report("refresh by alice", alice, refresh);

    useWeb(conf, new URL(args[1]), alice, oozie);
    report(
        "logs",
        alice,
        () -> {
          WebServiceClient.initialize(conf);
          LogsCLI logs = new LogsCLI();
          logs.setConf(conf);
          return logs.run(new String[] {"-containerId", args[2], "-log_files", "stdout"});
        });
    System.exit(0);
  }

  private static void useWeb(
      Configuration conf, URL url, UserGroupInformation alice, UserGroupInformation oozie)
      throws Exception {
    SSLFactory factory = new SSLFactory(SSLFactory.Mode.CLIENT, conf);
    factory.init();
    ConnectionConfigurator tls = factory;
    HttpsURLConnection.setDefaultSSLSocketFactory(factory.createSSLSocketFactory());

    AuthenticatedURL.Token cookie = new AuthenticatedURL.Token();
    report(
        "spnego", alice, () -> read(new AuthenticatedURL(null, tls).openConnection(url, cookie)));
    report("cookie", alice, () -> verify(conf, cookie.toString()));

    DelegationTokenAuthenticatedURL web = new DelegationTokenAuthenticatedURL(null, tls);
    DelegationTokenAuthenticatedURL.Token token = new DelegationTokenAuthenticatedURL.Token();
    for (String user : new String[] {null, "alice", "bob"}) {
      report("web as " + user, oozie, () -> read(web.openConnection(url, token, user)));
    }
    report("issue", oozie, () -> web.getDelegationToken(url, token, "oozie", "alice").getKind());
    Token<?> issued = token.getDelegationToken();
    PrivilegedExceptionAction<Object> show =
        () -> {
          HttpURLConnection connection = tls.configure((HttpURLConnection) url.openConnection());
          connection.setRequestProperty("X-Hadoop-Delegation-Token", issued.encodeToUrlString());
          return read(connection);
        };
    UserGroupInformation nobody = UserGroupInformation.createRemoteUser("nobody");
    report("token", nobody, show);
    report("renew", oozie, () -> web.renewDelegationToken(url, token) > System.currentTimeMillis());
    report(
        "cancel",
        oozie,
        () -> {
          web.cancelDelegationToken(url, token);
          return "done";
        });
    report("cancelled token", nobody, show);
  }

  /** Checks a cookie's signature as a stock daemon with the same secret would. */
  private static String verify(Configuration conf, String cookie) throws Exception {
    java.util.Properties settings = new java.util.Properties();
    String key = "signature.secret.file";
    settings.setProperty(key, conf.get("hadoop.http.authentication." + key));
    FileSignerSecretProvider secret = new FileSignerSecretProvider();
    secret.init(settings, null, 0);
    return new Signer(secret).verifyAndExtract(cookie.replace("\"", ""));
  }
}
