package kerberos

import (
	"context"
	"crypto/rand"
	"encoding/asn1"
	"encoding/binary"
	"fmt"

	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/iana/chksumtype"
	"github.com/jcmturner/gokrb5/v8/iana/flags"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
	"golang.org/x/crypto/cryptobyte"
	der "golang.org/x/crypto/cryptobyte/asn1"
)

var mechanismOID = asn1.ObjectIdentifier{1, 2, 840, 113554, 1, 2, 2}

// What a context token holds.
const (
	tokenRequest = 0x0100
	tokenReply   = 0x0200
)

// tagGSS is [APPLICATION 0], around a mechanism's OID and its token.
const tagGSS = der.Tag(0x60)

func frameToken(kind uint16, message []byte) []byte {
	var b cryptobyte.Builder
	b.AddASN1(tagGSS, func(b *cryptobyte.Builder) {
		b.AddASN1ObjectIdentifier(mechanismOID)
		b.AddUint16(kind)
		b.AddBytes(message)
	})
	return b.BytesOrPanic() // only a fixed-size builder fails
}

func cutMechanism(token cryptobyte.String) (oid asn1.ObjectIdentifier, rest cryptobyte.String, ok bool) {
	ok = token.ReadASN1(&rest, tagGSS) && rest.ReadASN1ObjectIdentifier(&oid)
	return oid, rest, ok
}

func unframeToken(token []byte, want uint16) ([]byte, error) {
	var kind uint16
	if oid, rest, ok := cutMechanism(token); ok && oid.Equal(mechanismOID) && rest.ReadUint16(&kind) && kind == want {
		return rest, nil
	}
	return nil, errMalformed
}

// initiation is a request that awaits the service's proof.
type initiation struct {
	service Principal
	key     types.EncryptionKey
	sent    types.Authenticator
}

func (l *Login) initiate(ctx context.Context, service Principal) (*initiation, []byte, error) {
	service = l.Locate(service)
	t, err := l.ticket(ctx, service)
	if err != nil {
		return nil, nil, err
	}
	if err := l.config.permit("the ticket for "+service.String(), t.key.KeyType); err != nil {
		return nil, nil, err
	}
	auth, err := types.NewAuthenticator(l.self.Realm, l.self.wire())
	if err != nil {
		return nil, nil, err
	}
	auth.SubKey = types.EncryptionKey{KeyType: t.key.KeyType, KeyValue: make([]byte, len(t.key.KeyValue))}
	_, _ = rand.Read(auth.SubKey.KeyValue) // it never fails
	// The checksum is a length, 16 bytes for channel bindings, and the wish for a proof, order, signing and sealing.
	auth.Cksum = types.Checksum{CksumType: chksumtype.GSSAPI, Checksum: binary.LittleEndian.AppendUint32(append([]byte{16}, make([]byte, 19)...), 0x3e)}
	req, err := messages.NewAPReq(t.Ticket, t.key, auth)
	if err != nil {
		return nil, nil, err
	}
	types.SetFlag(&req.APOptions, flags.APOptionMutualRequired)
	encoded, err := req.Marshal()
	return &initiation{service, t.key, auth}, frameToken(tokenRequest, encoded), err
}

// finish checks that the service could read the ticket.
func (i *initiation) finish(token []byte) (*Layer, error) {
	part, err := guarded(func() (part messages.EncAPRepPart, err error) {
		var rep messages.APRep
		message, err := unframeToken(token, tokenReply)
		if err == nil {
			err = rep.Unmarshal(message)
		}
		if err == nil {
			message, err = crypto.DecryptEncPart(rep.EncPart, i.key, keyusage.AP_REP_ENCPART)
		}
		if err == nil {
			err = part.Unmarshal(message)
		}
		return part, err
	})
	if err != nil || part.CTime.Unix() != i.sent.CTime.Unix() || part.Cusec != i.sent.Cusec {
		return nil, fmt.Errorf("the server did not prove that it is %s", i.service)
	}
	l := &Layer{key: i.sent.SubKey}
	l.out.seq, l.in.seq, l.in.flags = uint64(i.sent.SeqNumber), uint64(uint32(part.SequenceNumber)), fromAcceptor
	if len(part.Subkey.KeyValue) > 0 {
		l.key, l.out.flags, l.in.flags = part.Subkey, acceptorSubkey, fromAcceptor|acceptorSubkey
	}
	return l, nil
}
