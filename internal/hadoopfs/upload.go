package hadoopfs

import "io"

// upload is a writer whose bytes a function takes as a reader.
type upload struct {
	pipe *io.PipeWriter
	done chan struct{}
	err  error
}

func newUpload(send func(io.Reader) error) *upload {
	r, w := io.Pipe()
	u := &upload{pipe: w, done: make(chan struct{})}
	go func() {
		defer close(u.done)
		u.err = send(io.NopCloser(r))
		r.CloseWithError(u.err)
	}()
	return u
}

func (u *upload) Write(p []byte) (int, error) { return u.pipe.Write(p) }

func (u *upload) Close() error {
	_ = u.pipe.Close() // it never fails
	<-u.done
	return u.err
}
