package run

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-yarn/bobbin/client"
	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// The master gets its orders in two variables, which spares most jobs a staged file.
const (
	planVariable = "BOBBIN_PLAN"
	taskVariable = "BOBBIN_TASK"

	// maxVariable is just under Linux's limit on one variable or argument.
	maxVariable = 127 << 10
)

// plan is what the master needs to know. It needs no configuration files.
type plan struct {
	Scheduler  client.Endpoint
	NodeRetry  client.Retry
	Protection []hadooprpc.Protection
	Containers int
	MemoryMB   int64
	VCores     int32
	Custom     []*pb.ResourceInformation
	// SecretHash admits the submitter to the master's feed. Whoever may read the
	// application's logs sees its variables, so the secret itself stays out.
	SecretHash []byte

	task *pb.ContainerLaunchContext
}

func (p *plan) environment() ([]*pb.StringStringMap, error) {
	head, err := json.Marshal(p)
	if err != nil {
		return nil, err
	}
	task, err := proto.Marshal(p.task)
	if err != nil {
		return nil, err
	}
	if limit := base64.StdEncoding.DecodedLen(maxVariable); len(task) > limit {
		return nil, fmt.Errorf("the command, variables and file names take %d bytes when quoted, over the limit of %d; ship a script with --file", len(task), limit)
	}
	return []*pb.StringStringMap{
		variable(planVariable, base64.StdEncoding.EncodeToString(head)),
		variable(taskVariable, base64.StdEncoding.EncodeToString(task)),
	}, nil
}

func variable(name, value string) *pb.StringStringMap {
	return &pb.StringStringMap{Key: &name, Value: &value}
}

func planFromEnvironment() (*plan, error) {
	p := &plan{task: &pb.ContainerLaunchContext{}}
	if err := decodeVariable(planVariable, func(b []byte) error { return json.Unmarshal(b, p) }); err != nil {
		return nil, err
	}
	return p, decodeVariable(taskVariable, func(b []byte) error { return proto.Unmarshal(b, p.task) })
}

func decodeVariable(name string, parse func([]byte) error) error {
	data, err := base64.StdEncoding.DecodeString(os.Getenv(name))
	if err == nil {
		err = parse(data)
	}
	if err != nil {
		return fmt.Errorf("only `bobbin run` can start this master: %s: %w", name, err)
	}
	return nil
}
