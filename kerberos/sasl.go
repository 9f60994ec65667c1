package kerberos

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
)

// A QOP is a level of protection, as a bit of SASL's mask.
type QOP byte

// The levels.
const (
	Auth QOP = 1 << iota
	AuthInt
	AuthConf
)

func (q QOP) String() string {
	return map[QOP]string{Auth: "authentication", AuthInt: "integrity", AuthConf: "privacy"}[q]
}

// layerChoice holds a mask of levels and the size of the largest message, which is Java's default.
func layerChoice(mask QOP) []byte { return []byte{byte(mask), 1, 0, 0} }

// Authenticate runs the client's side of SASL GSSAPI, at the first of the levels that the server
// offers. roundTrip sends a response and returns the server's next challenge; after the last one it
// must have checked that the server reports success. The layer is nil at [Auth].
func (l *Login) Authenticate(ctx context.Context, service Principal, levels []QOP, roundTrip func(response []byte, last bool) ([]byte, error)) (*Layer, error) {
	pending, token, err := l.initiate(ctx, service)
	if err != nil {
		return nil, err
	}
	if token, err = roundTrip(token, false); err != nil {
		l.Forget(service)
		return nil, err
	}
	layer, err := pending.finish(token)
	if err == nil {
		err = layer.prepare(false)
	}
	if err == nil {
		token, err = roundTrip([]byte{}, false)
	}
	if err != nil {
		return nil, err
	}
	offer, err := layer.Unwrap(token)
	if err != nil || len(offer) != 4 {
		return nil, errTampered
	}
	i := slices.IndexFunc(levels, func(q QOP) bool { return QOP(offer[0])&q != 0 })
	if i < 0 {
		return nil, fmt.Errorf("No common protection layer between client and server: it does not offer %v; give both the same hadoop.rpc.protection", levels)
	}
	if _, err := roundTrip(layer.Append(nil, layerChoice(levels[i])), true); err != nil {
		return nil, err
	}
	return layer.at(levels[i])
}

func (l *Layer) at(level QOP) (*Layer, error) {
	switch level {
	case Auth:
		return nil, nil
	case AuthConf:
		return l, l.prepare(true)
	}
	return l, nil
}

// Authenticate runs the server's side of SASL GSSAPI, from the client's first token. roundTrip sends a
// challenge and returns the response. The caller reports success. The layer is nil at [Auth].
func (a *Acceptor) Authenticate(token []byte, from netip.Addr, levels []QOP, roundTrip func(challenge []byte) ([]byte, error)) (Principal, *Layer, error) {
	login, err := a.accept(token, from)
	if err == nil {
		err = login.layer.prepare(false)
	}
	if err == nil && login.proof != nil {
		_, err = roundTrip(login.proof)
	}
	if err != nil {
		return Principal{}, nil, err
	}
	var mask QOP
	for _, level := range levels {
		mask |= level
	}
	if token, err = roundTrip(login.layer.Append(nil, layerChoice(mask))); err != nil {
		return Principal{}, nil, err
	}
	switch choice, err := login.layer.Unwrap(token); {
	case err != nil || len(choice) < 4:
		return Principal{}, nil, errTampered
	case !slices.Contains(levels, QOP(choice[0])):
		return Principal{}, nil, errors.New("the client chose a protection that was not offered")
	case len(choice) > 4 && string(choice[4:]) != login.client.String():
		return Principal{}, nil, fmt.Errorf("%s may not log in as %q", login.client, choice[4:])
	default:
		layer, err := login.layer.at(QOP(choice[0]))
		return login.client, layer, err
	}
}
