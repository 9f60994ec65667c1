package simnode

import (
	"github.com/bobbin-yarn/bobbin/hadooprpc/pbwire"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

// grant is what a node checks in a ContainerTokenIdentifier. It is read in place,
// since the load generator's share of the processors is taken from the ResourceManager's.
type grant struct {
	id      ids.Container
	address []byte
	size    resource.Vector // memory and cores only
	expiry  int64
	keyID   int32
}

func (g *grant) read(identifier []byte) (err error) {
	var f pbwire.Field
	for len(identifier) > 0 && err == nil {
		switch identifier, err = f.Cut(identifier); {
		case err != nil:
		case f.Tag == 1<<3|pbwire.Delimited:
			err = g.id.Merge(f.Bytes)
		case f.Tag == 2<<3|pbwire.Delimited:
			g.address = f.Bytes
		case f.Tag == 4<<3|pbwire.Delimited:
			g.size = resource.Of(int64(pbwire.Find(f.Bytes, 1).Value), int64(int32(pbwire.Find(f.Bytes, 2).Value)))
		case f.Tag == 5<<3|pbwire.Varint:
			g.expiry = int64(f.Value)
		case f.Tag == 6<<3|pbwire.Varint:
			g.keyID = int32(f.Value)
		}
	}
	return err
}
