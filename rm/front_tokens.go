package rm

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/httpd"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/tokens"
)

func (f *front) takesTokens() bool { return f.Auth.WebLogin() != nil && conf.WebTokens.Get(f.Conf) }

// tokenOperations are what stock's filter answers for ?op= on any path, with their methods.
var tokenOperations = map[string]struct {
	method string
	run    func(*clientService, *http.Request) (httpd.Fields, error)
}{
	"GETDELEGATIONTOKEN":    {http.MethodGet, (*clientService).issueOverHTTP},
	"RENEWDELEGATIONTOKEN":  {http.MethodPut, (*clientService).renewOverHTTP},
	"CANCELDELEGATIONTOKEN": {http.MethodPut, (*clientService).cancelOverHTTP},
}

// withTokens lets delegation tokens log in, and puts their operations before the web port's
// handler. The proxy's port must not have those: a job's scripts could read the viewer's token there.
func (f *front) withTokens(s *services, next http.Handler) http.Handler {
	if !f.takesTokens() {
		return next
	}
	clients := &clientService{s}
	f.Gate.AcceptTokens(clients.login)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := strings.ToUpper(r.URL.Query().Get("op"))
		operation, ok := tokenOperations[name]
		switch {
		case !ok:
			next.ServeHTTP(w, r)
		case r.Method != operation.method:
			httpd.Error(w, r, httpd.BadRequest, "Wrong HTTP method ["+r.Method+"] for operation ["+name+"], it should be ["+operation.method+"]")
		case httpd.Anonymous(r) || httpd.FromBrowser(r): // any page can make a browser send a GET
			httpd.Error(w, r, httpd.BadLogin, name+" needs a Kerberos login, and may not come from a browser")
		default:
			if fields, err := operation.run(clients, r); err != nil {
				httpd.Error(w, r, httpd.BadLogin, err.Error())
			} else {
				httpd.Document{Style: httpd.Bare, Fields: fields}.SendAs(w, false, http.StatusOK)
			}
		}
	})
}

func (s *clientService) issueOverHTTP(r *http.Request) (httpd.Fields, error) {
	query := r.URL.Query()
	resp, err := s.issueToken(r.Context(), &pb.GetDelegationTokenRequest{Renewer: new(cmp.Or(query.Get("renewer"), httpd.User(r)))})
	if err != nil {
		return nil, err
	}
	resp.Token.Service = new(query.Get("service"))
	return httpd.Fields{"Token", httpd.Fields{"urlString", tokens.EncodeText(resp.GetToken())}}, nil
}

func (s *clientService) renewOverHTTP(r *http.Request) (httpd.Fields, error) {
	token, err := tokens.DecodeText(r.URL.Query().Get("token"))
	if err != nil {
		return nil, err
	}
	resp, err := s.renewToken(r.Context(), &pb.RenewDelegationTokenRequest{Token: token})
	return httpd.Fields{"long", int64(resp.GetNewExpiryTime())}, err
}

func (s *clientService) cancelOverHTTP(r *http.Request) (httpd.Fields, error) {
	token, err := tokens.DecodeText(r.URL.Query().Get("token"))
	if err == nil {
		_, err = s.cancelToken(r.Context(), &pb.CancelDelegationTokenRequest{Token: token})
	}
	return nil, err
}

// passingTokens sends a request with a token to a standby's redirect unchecked, since only the active one knows the tokens.
func (f *front) passingTokens(redirect, gated http.Handler) http.Handler {
	if f.Active || !f.takesTokens() {
		return gated
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if httpd.DelegationToken(r) != "" {
			redirect.ServeHTTP(w, r)
		} else {
			gated.ServeHTTP(w, r)
		}
	})
}
