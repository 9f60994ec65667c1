package rm

import (
	"cmp"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/yarnerr"
)

// What one call may bring. Stock has no such limits, so each is far above what its users send.
const (
	maxAsks            = 200_000 // ten sizes on each of 20,000 hosts
	maxSubmissionBytes = 16 << 20
	maxTextBytes       = 64 << 10 // of what stays in every report of an application
)

func checkAmount(what string, amount, limit int) error {
	if amount > limit {
		return yarnerr.General.Errorf("Too many %s: %d, where the limit is %d", what, amount, limit)
	}
	return nil
}

func checkSubmissionSize(submission *pb.ApplicationSubmissionContext) error {
	return cmp.Or(
		checkAmount("bytes in the application's name", len(submission.GetApplicationName()), maxTextBytes),
		checkAmount("bytes in the queue's name", len(submission.GetQueue()), maxTextBytes),
		checkAmount("bytes in the submission", proto.Size(submission), maxSubmissionBytes))
}

func checkTrackingURL(url string) error {
	return checkAmount("bytes in the tracking URL", len(url), maxTextBytes)
}
