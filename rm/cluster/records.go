package cluster

import (
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
	"github.com/bobbin-yarn/bobbin/rm/store"
)

// Only final states are stored: stock takes any state in a record for the end.
var (
	storedAppStates = map[pb.YarnApplicationState]pb.RMAppState{
		pb.YarnApplicationState_FINISHED: pb.RMAppState_RMAPP_FINISHED,
		pb.YarnApplicationState_FAILED:   pb.RMAppState_RMAPP_FAILED,
		pb.YarnApplicationState_KILLED:   pb.RMAppState_RMAPP_KILLED,
	}
	storedAttemptStates = map[pb.YarnApplicationAttemptState]pb.RMAppAttemptState{
		attemptFinished: pb.RMAppAttemptState_RMATTEMPT_FINISHED,
		attemptFailed:   pb.RMAppAttemptState_RMATTEMPT_FAILED,
		attemptKilled:   pb.RMAppAttemptState_RMATTEMPT_KILLED,
	}
)

// millis returns a time as the protocols write it, with 0 for none.
func millis(t time.Time) *int64 {
	if t.IsZero() {
		return new(int64(0))
	}
	return new(t.UnixMilli())
}

func fromMillis(ms int64) time.Time {
	if ms == 0 {
		return time.Time{}
	}
	return time.UnixMilli(ms)
}

func (c *Cluster) appWrite(a *app) store.Write {
	record := &pb.ApplicationStateData{
		ApplicationSubmissionContext: a.context, User: new(a.user),
		SubmitTime: millis(a.submitted), StartTime: millis(a.submitted), LaunchTime: millis(a.launched),
	}
	if a.realUser != "" {
		record.RealUser = new(a.realUser)
	}
	if !a.deadline.IsZero() {
		record.ApplicationTimeouts = []*pb.ApplicationTimeoutMap{{
			ApplicationTimeoutType: pb.ApplicationTimeoutType_APP_TIMEOUT_LIFETIME.Enum(), Timeout: millis(a.deadline),
		}}
	}
	if v := a.verdict; v != nil {
		record.ApplicationSubmissionContext = pruned(a.context)
		record.ApplicationState, record.Diagnostics, record.FinishTime = new(storedAppStates[v.state]), &v.diagnostics, millis(v.at)
	} else {
		c.shortenQueue(record)
	}
	if a.foreign != nil {
		proto.Merge(record, a.foreign)
	}
	return store.PutApp(a.id, record)
}

// pruned keeps what reports on an ended application need, and none of its credentials.
func pruned(from *pb.ApplicationSubmissionContext) *pb.ApplicationSubmissionContext {
	return &pb.ApplicationSubmissionContext{
		ApplicationId: from.ApplicationId, ApplicationName: from.ApplicationName, ApplicationType: from.ApplicationType,
		ApplicationTags: from.ApplicationTags, Queue: from.Queue, Priority: from.Priority, Resource: from.Resource,
		UnmanagedAm: from.UnmanagedAm, NodeLabelExpression: from.NodeLabelExpression,
		AmContainerResourceRequest: from.AmContainerResourceRequest,
		AmContainerSpec:            &pb.ContainerLaunchContext{ApplicationAcls: from.GetAmContainerSpec().GetApplicationAcls()},
	}
}

func (c *Cluster) attemptWrite(t *attempt) store.Write {
	usage := t.app.usage.read(c.now).minus(t.usageBefore)
	record := &pb.ApplicationAttemptStateData{
		AttemptId: t.id.Proto(), StartTime: millis(t.started),
		AppAttemptTokens: t.storedSecrets(),
		MemorySeconds:    new(int64(usage[resource.Memory])), VcoreSeconds: new(int64(usage[resource.VCores])),
		ApplicationResourceUsageMap: usage.proto(c.cfg.Types), TotalAllocatedContainers: new(t.granted),
		PreemptedMemorySeconds: new(t.preempted.Seconds(resource.Memory)), PreemptedVcoreSeconds: new(t.preempted.Seconds(resource.VCores)),
		PreemptedResourceUsageMap: t.preempted.used.proto(c.cfg.Types),
	}
	if t.master != nil {
		record.MasterContainer = t.master.Proto(c.cfg.Types)
	}
	if end := t.end; end != nil {
		record.AppAttemptState, record.FinalApplicationStatus = new(storedAttemptStates[end.state]), end.status
		record.Diagnostics, record.AmContainerExitStatus = &end.diagnostics, &end.exit
		record.FinalTrackingUrl, record.FinishTime = new(t.trackingURL), millis(end.at)
	}
	if t.foreign != nil {
		proto.Merge(record, t.foreign)
	}
	return store.PutAttempt(t.id, record)
}

// withUnknown gives kept the fields of a record that our .proto files lack, as a later Hadoop's may.
func withUnknown[M proto.Message](kept, record M) M {
	kept.ProtoReflect().SetUnknown(record.ProtoReflect().GetUnknown())
	return kept
}
