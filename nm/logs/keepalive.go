package logs

import "github.com/bobbin-yarn/bobbin/protocols/pb"

// KeepAlive lists the applications that have ended but whose logs are not uploaded yet. While a
// node names one, the ResourceManager puts off cancelling its tokens.
func (h *Handler) KeepAlive() (apps []*pb.ApplicationId) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, r := range h.runs {
		if h.current[r.app] != r {
			apps = append(apps, r.app.Proto())
		}
	}
	return apps
}
