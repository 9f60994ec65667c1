package run

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

// customResources reads the job's resources by the ResourceManager's types, since it would drop an unknown one in silence.
func (r *runner) customResources(ctx context.Context) (amounts []*pb.ResourceInformation, err error) {
	if len(r.job.Resources) == 0 {
		return nil, nil
	}
	resp, err := protocols.GetResourceTypeInfo.Call(ctx, r.rm, &pb.GetAllResourceTypeInfoRequest{})
	if err != nil {
		return nil, err
	}
	types := slices.DeleteFunc(resp.GetResourceTypeInfo(), func(t *pb.ResourceTypeInfo) bool { return t.GetName() == "memory-mb" || t.GetName() == "vcores" })
	for _, entry := range r.job.Resources {
		name, text, _ := strings.Cut(entry, "=")
		i := slices.IndexFunc(types, func(t *pb.ResourceTypeInfo) bool { return t.GetName() == name })
		if i < 0 {
			return nil, fmt.Errorf("the cluster has no custom resource %q", name)
		}
		amount, err := resource.Type{Name: name, Units: types[i].GetUnits()}.ParseAmount(text)
		if err != nil {
			return nil, fmt.Errorf("resource %s: %w", name, err)
		}
		amounts = append(amounts, &pb.ResourceInformation{Key: &name, Value: &amount, Units: types[i].Units})
	}
	return amounts, nil
}
