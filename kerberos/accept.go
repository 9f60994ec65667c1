package kerberos

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/jcmturner/gofork/encoding/asn1"
	"github.com/jcmturner/gokrb5/v8/asn1tools"
	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/iana"
	"github.com/jcmturner/gokrb5/v8/iana/asnAppTag"
	"github.com/jcmturner/gokrb5/v8/iana/chksumtype"
	"github.com/jcmturner/gokrb5/v8/iana/flags"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/iana/msgtype"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
)

// An Acceptor checks clients' tickets against a keytab, whose changes it follows. It is safe for concurrent use.
type Acceptor struct {
	config *Config
	keytab *keyFile
	self   Principal // with no instance, any of the keytab's with that primary
	seen   replays
}

// Acceptor returns the service's side of a login that has a keytab.
func (l *Login) Acceptor() *Acceptor {
	return &Acceptor{config: l.config, keytab: l.keytab, self: l.self}
}

// NewWebAcceptor returns an acceptor for every HTTP principal in a keytab, since a host may go by
// several names. The keytab must have the given principal, unless that is *.
func NewWebAcceptor(c *Config, principal, keytab string) (*Acceptor, error) {
	var required []Principal
	if principal != "*" {
		p, err := c.Qualify(principal)
		if err == nil && p.Primary != webService {
			err = fmt.Errorf("browsers ask for a ticket to %s/host, not to %s; name such a principal", webService, p)
		}
		if err != nil {
			return nil, err
		}
		required = append(required, p)
	}
	keys, err := openKeytab(c, keytab, required...)
	if err != nil {
		return nil, err
	}
	if all, _ := keys.Get(); !slices.ContainsFunc(all, func(k key) bool { return k.owner.Primary == webService }) {
		return nil, fmt.Errorf("the keytab %s has no principal %s/host; name another", keytab, webService)
	}
	return &Acceptor{config: c, keytab: keys, self: Principal{Primary: webService}}, nil
}

// Principal returns the service's name.
func (a *Acceptor) Principal() Principal { return a.self }

type accepted struct {
	client Principal
	layer  *Layer
	proof  []byte // nil if the client wants none
}

func (a *Acceptor) accept(token []byte, from netip.Addr) (accepted, error) {
	return guarded(func() (accepted, error) {
		var req messages.APReq
		message, err := unframeToken(token, tokenRequest)
		if err != nil || req.Unmarshal(message) != nil {
			return accepted{}, errMalformed
		}
		if err := a.open(&req.Ticket); err != nil {
			return accepted{}, err
		}
		client, err := a.verify(&req, from)
		if err != nil {
			return accepted{}, err
		}
		auth := &req.Authenticator
		layer := &Layer{key: req.Ticket.DecryptedEncPart.Key}
		if len(auth.SubKey.KeyValue) > 0 {
			layer.key = auth.SubKey
		}
		// Without a proof both sides count from the client's number, so we always do.
		layer.in.seq, layer.out.seq, layer.out.flags = uint64(uint32(auth.SeqNumber)), uint64(uint32(auth.SeqNumber)), fromAcceptor
		result := accepted{client: client, layer: layer}
		if err = a.config.permit("the session key", layer.key.KeyType); err == nil && types.IsFlagSet(&req.APOptions, flags.APOptionMutualRequired) {
			result.proof, err = prove(auth, req.Ticket.DecryptedEncPart.Key)
		}
		return result, err
	})
}

// open decrypts a ticket that is meant for this service.
func (a *Acceptor) open(t *messages.Ticket) error {
	service, err := principalOf(t.SName, t.Realm)
	if err != nil {
		return errMalformed
	}
	if service != a.self && a.self != (Principal{Primary: service.Primary}) || len(a.keytab.enctypes(a.config, service)) == 0 {
		return fmt.Errorf("the ticket is for %q, which is not this service; reach the host by the name in its principal", service)
	}
	if err := a.config.permit("the ticket", t.EncPart.EType); err != nil {
		return err
	}
	for _, k := range a.keytab.keys(service, t.EncPart.EType) {
		if t.Decrypt(k.EncryptionKey) == nil {
			return nil
		}
	}
	return fmt.Errorf("%w, or run kinit if the ticket is the older", a.keytab.stale(service, t.EncPart.EType, t.EncPart.KVNO))
}

// verify returns the client that the KDC named in the ticket, if this request is that client's and is new.
func (a *Acceptor) verify(req *messages.APReq, from netip.Addr) (Principal, error) {
	part, auth := &req.Ticket.DecryptedEncPart, &req.Authenticator
	client, err := principalOf(part.CName, part.CRealm)
	if err != nil {
		return Principal{}, err
	}
	if req.DecryptAuthenticator(part.Key) != nil || auth.Cksum.CksumType != chksumtype.GSSAPI {
		return Principal{}, errMalformed
	}
	isPeer := func(h types.HostAddress) bool { return slices.Equal(h.Address, from.Unmap().AsSlice()) }
	switch now, skew := time.Now(), a.config.skew; {
	case !auth.CName.Equal(part.CName) || auth.CRealm != part.CRealm:
		err = fmt.Errorf("the ticket is %s's, and the request another's", client)
	case now.Sub(auth.CTime).Abs() > skew:
		err = skewed("the client "+client.String(), auth.CTime)
	case part.StartTime.Sub(now) > skew:
		err = skewed("the KDC", part.StartTime)
	case now.Sub(part.EndTime) > skew || types.IsFlagSet(&part.Flags, flags.Invalid):
		err = fmt.Errorf("the ticket of %s has expired; run kinit", client)
	case len(part.CAddr) > 0 && !slices.ContainsFunc(part.CAddr, isPeer):
		err = fmt.Errorf("the ticket of %s is not for use from %s; run kinit -A", client, from)
	case !a.seen.add(req.EncryptedAuthenticator.Cipher, now, 2*skew):
		err = errors.New("Request is a replay")
	}
	return client, err
}

func prove(auth *types.Authenticator, sessionKey types.EncryptionKey) ([]byte, error) {
	part, err := asn1.Marshal(messages.EncAPRepPart{CTime: auth.CTime, Cusec: auth.Cusec, SequenceNumber: auth.SeqNumber})
	if err != nil {
		return nil, err
	}
	sealed, err := crypto.GetEncryptedData(asn1tools.AddASNAppTag(part, asnAppTag.EncAPRepPart), sessionKey, keyusage.AP_REP_ENCPART, 0)
	if err != nil {
		return nil, err
	}
	rep, err := asn1.Marshal(messages.APRep{PVNO: iana.PVNO, MsgType: msgtype.KRB_AP_REP, EncPart: sealed})
	return frameToken(tokenReply, asn1tools.AddASNAppTag(rep, asnAppTag.APREP)), err
}

// replays remembers each request for between one window and two.
type replays struct {
	mu          sync.Mutex
	young, old  map[[16]byte]struct{}
	youngerThan time.Time
}

// add reports whether the request is new.
func (r *replays) add(request []byte, now time.Time, window time.Duration) bool {
	sum := sha256.Sum256(request)
	id := [16]byte(sum[:16])
	r.mu.Lock()
	defer r.mu.Unlock()
	if now.Sub(r.youngerThan) > window {
		r.young, r.old, r.youngerThan = map[[16]byte]struct{}{}, r.young, now
	}
	_, young := r.young[id]
	_, old := r.old[id]
	r.young[id] = struct{}{}
	return !young && !old
}
