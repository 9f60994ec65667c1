package conformance;

import static conformance.Expect.equal;
import static conformance.Expect.fails;
import static conformance.Expect.holds;

import javax.security.sasl.SaslException;
import org.apache.hadoop.security.token.SecretManager.InvalidToken;
import org.apache.hadoop.yarn.api.ApplicationClientProtocol;
import org.apache.hadoop.yarn.api.protocolrecords.CancelDelegationTokenRequest;
import org.apache.hadoop.yarn.api.protocolrecords.GetDelegationTokenRequest;
import org.apache.hadoop.yarn.api.protocolrecords.RenewDelegationTokenRequest;
import org.apache.hadoop.yarn.api.records.Token;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.security.client.RMDelegationTokenIdentifier;
import org.apache.hadoop.yarn.util.ConverterUtils;

/** The ResourceManager's delegation tokens, which it issues without Kerberos too. */
final class DelegationChecks extends Topic {
  private static final String OWNER = "conformance-owner";
  private static final String RENEWER = "conformance-renewer";

  @Check
  void tokenStandsForItsOwnerUntilCancelled() throws Exception {
    Token token = issue();
    var identifier =
        (RMDelegationTokenIdentifier)
            ConverterUtils.convertFromYarn(token, cluster().clientAddress()).decodeIdentifier();
    equal("the owner", OWNER, identifier.getOwner().toString());
    equal("the renewer", RENEWER, identifier.getRenewer().toString());
    holds("it outlives its issue", identifier.getMaxDate() > identifier.getIssueDate());

    Token derived = issue(holding(token));
    equal(
        "the owner of a token issued to its holder",
        OWNER,
        ConverterUtils.convertFromYarn(derived, cluster().clientAddress())
            .decodeIdentifier()
            .getUser()
            .getUserName());
    cancel(OWNER, derived);

    fails(
        SaslException.class,
        "Mismatched response",
        () -> issue(holding(TokenChecks.forged(token))));
    cancel(OWNER, token);
    fails(InvalidToken.class, "can't be found in cache", () -> issue(holding(token)));
    fails(YarnException.class, "Token not found", () -> cancel(OWNER, token));
    fails(YarnException.class, "unknown token", () -> renew(RENEWER, token));
  }

  @Check
  void onlyTheRenewerRenews() throws Exception {
    Token token = issue();
    holds("the new expiry lies ahead", renew(RENEWER, token) > System.currentTimeMillis());
    fails(YarnException.class, "tries to renew a token", () -> renew(OWNER, token));
    fails(YarnException.class, "wrong password", () -> renew(RENEWER, TokenChecks.forged(token)));
    fails(
        YarnException.class,
        "is not authorized to cancel the token",
        () -> cancel("conformance-stranger", token));
    cancel(RENEWER, token);
  }

  private ApplicationClientProtocol holding(Token token) {
    return cluster().connect(ApplicationClientProtocol.class, cluster().clientAddress(), token);
  }

  private Token issue() throws Exception {
    return issue(as(OWNER));
  }

  private static Token issue(ApplicationClientProtocol client) throws Exception {
    return client
        .getDelegationToken(GetDelegationTokenRequest.newInstance(RENEWER))
        .getRMDelegationToken();
  }

  private long renew(String user, Token token) throws Exception {
    return as(user)
        .renewDelegationToken(RenewDelegationTokenRequest.newInstance(token))
        .getNextExpirationTime();
  }

  private Object cancel(String user, Token token) throws Exception {
    return as(user).cancelDelegationToken(CancelDelegationTokenRequest.newInstance(token));
  }
}
