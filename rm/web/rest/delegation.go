package rest

import (
	"net/http"

	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/internal/httpd"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/tokens"
	"github.com/bobbin-yarn/bobbin/protocols/yarnerr"
)

// tokenHeader carries the token to renew or cancel, which in a URL would reach logs.
const tokenHeader = "Hadoop-YARN-RM-Delegation-Token"

// withKerberos keeps a token from being used to get another, or to prolong itself.
func withKerberos(call httpd.Call) httpd.Call {
	return func(r *http.Request) (answer, error) {
		refusal := httpd.Text{Status: http.StatusForbidden}
		switch hadooprpc.CallerFrom(r.Context()).Auth {
		case hadooprpc.AuthKerberos:
			return call(r)
		case hadooprpc.AuthToken:
			refusal.Text = "Delegation token operations cannot be carried out using delegation token authentication."
		default:
			refusal.Text = "Delegation token operations can only be carried out on a " +
				"Kerberos authenticated channel. Expected auth type is kerberos, got type SIMPLE"
		}
		return nil, refusal
	}
}

func (s server) issueToken(r *http.Request) (answer, error) {
	body, err := httpd.ReadBody(r)
	if err != nil {
		return nil, err
	}
	renewer := body.Get("renewer").Text()
	token, expiry, err := s.Tokens.Issue(r.Context(), renewer)
	if err != nil {
		return nil, tokenRefusal(err)
	}
	id, err := tokens.ReadDelegation(token)
	return bare("delegation-token", fields{
		"token", tokens.EncodeText(token), "renewer", renewer, "owner", id.GetOwner(), "kind", token.GetKind(),
		"expiration-time", expiry.UnixMilli(), "max-validity", id.GetMaxDate(),
	}), err
}

func (s server) renewToken(r *http.Request) (answer, error) {
	token, err := headerToken(r)
	if err != nil {
		return nil, err
	}
	expiry, err := s.Tokens.Renew(r.Context(), token)
	return bare("delegation-token", fields{"expiration-time", expiry.UnixMilli()}), tokenRefusal(err)
}

func (s server) cancelToken(r *http.Request) (answer, error) {
	token, err := headerToken(r)
	if err != nil {
		return nil, err
	}
	return done, tokenRefusal(s.Tokens.Cancel(r.Context(), token))
}

func headerToken(r *http.Request) (*pb.Token, error) {
	if r.Header.Get(tokenHeader) == "" {
		return nil, httpd.BadRequest.Errorf("Header '%s' containing encoded token not found", tokenHeader)
	}
	token, err := tokens.DecodeText(r.Header.Get(tokenHeader))
	if err != nil {
		return nil, httpd.BadRequest.Errorf("Could not decode encoded token")
	}
	return token, nil
}

func tokenRefusal(err error) error {
	switch {
	case yarnerr.InvalidToken.Matches(err), yarnerr.IllegalArgument.Matches(err):
		return httpd.BadRequest.Errorf("%v", err)
	case yarnerr.AccessControl.Matches(err):
		return httpd.Text{Status: http.StatusForbidden, Text: err.Error()}
	}
	return err
}
