package ids

import "github.com/bobbin-yarn/bobbin/hadooprpc/pbwire"

// Append appends the wire form as the field with that number.
func (a App) Append(b []byte, number int) []byte {
	b, start := pbwire.Open(b, number)
	return pbwire.Close(pbwire.Int(pbwire.Int(b, 1, a.Number), 2, a.Cluster), start)
}

// Append appends the wire form as the field with that number.
func (a Attempt) Append(b []byte, number int) []byte {
	b, start := pbwire.Open(b, number)
	return pbwire.Close(pbwire.Int(a.App.Append(b, 1), 2, a.Number), start)
}

// Append appends the wire form as the field with that number.
func (c Container) Append(b []byte, number int) []byte {
	b, start := pbwire.Open(b, number)
	return pbwire.Close(pbwire.Int(c.Attempt.Append(b, 2), 3, c.Number), start)
}

// Append appends the wire form as the field with that number.
func (n Node) Append(b []byte, number int) []byte {
	b, start := pbwire.Open(b, number)
	return pbwire.Close(pbwire.Int(pbwire.Bytes(b, 1, n.Host), 2, n.Port), start)
}

// Merge takes the fields that an encoded ContainerId holds.
func (c *Container) Merge(message []byte) (err error) {
	var f pbwire.Field
	for len(message) > 0 && err == nil {
		switch message, err = f.Cut(message); {
		case err != nil:
		case f.Tag == 2<<3|pbwire.Delimited:
			err = c.Attempt.merge(f.Bytes)
		case f.Tag == 3<<3|pbwire.Varint:
			c.Number = int64(f.Value)
		}
	}
	return err
}

func (a *Attempt) merge(message []byte) (err error) {
	var f pbwire.Field
	for len(message) > 0 && err == nil {
		switch message, err = f.Cut(message); {
		case err != nil:
		case f.Tag == 1<<3|pbwire.Delimited:
			err = a.App.merge(f.Bytes)
		case f.Tag == 2<<3|pbwire.Varint:
			a.Number = int32(f.Value)
		}
	}
	return err
}

func (a *App) merge(message []byte) (err error) {
	var f pbwire.Field
	for len(message) > 0 && err == nil {
		switch message, err = f.Cut(message); f.Tag {
		case 1<<3 | pbwire.Varint:
			a.Number = int32(f.Value)
		case 2<<3 | pbwire.Varint:
			a.Cluster = int64(f.Value)
		}
	}
	return err
}
