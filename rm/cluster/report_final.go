package cluster

import (
	"google.golang.org/protobuf/proto"

	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// finalReport is the encoded report on a retired application, in which only the status of its logs can change.
type finalReport struct {
	encoded []byte
	logs    pb.LogAggregationStatus
}

// FinalReport returns the encoded report on an application that is over, or nil if it isn't
// or the caller may not view it. Long lists are mostly such reports, so they are kept.
func (c *Cluster) FinalReport(by Caller, id ids.App) []byte {
	a := c.apps[id]
	if a == nil || !a.retired || !c.allowed(by, a, a.acls.View) {
		return nil
	}
	if logs := c.logStatus(a); a.final.encoded == nil || a.final.logs != logs {
		report, _ := c.AppReport(by, id)                      // the application exists
		encoded, _ := proto.Marshal(report.ApplicationReport) // every required field is set
		a.final = finalReport{encoded, logs}
	}
	return a.final.encoded
}
