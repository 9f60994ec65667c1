package ship

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

// Size describes a container, unless the cluster has none so large. Custom resources are given as NAME=amount.
func (a *Application) Size(ctx context.Context, memoryMB int64, vcores int32, custom []string) (*pb.Resource, error) {
	if memoryMB > a.largest.GetMemory() {
		return nil, fmt.Errorf("a container of %d MiB is larger than the cluster's largest, of %d MiB", memoryMB, a.largest.GetMemory())
	}
	if vcores > a.largest.GetVirtualCores() {
		return nil, fmt.Errorf("a container of %d vcores is larger than the cluster's largest, of %d", vcores, a.largest.GetVirtualCores())
	}
	amounts, err := a.customResources(ctx, custom)
	return &pb.Resource{Memory: &memoryMB, VirtualCores: &vcores, ResourceValueMap: amounts}, err
}

// customResources reads resources by the ResourceManager's types, since it would drop an unknown one in silence.
func (a *Application) customResources(ctx context.Context, entries []string) (amounts []*pb.ResourceInformation, err error) {
	if len(entries) == 0 {
		return nil, nil
	}
	resp, err := protocols.GetResourceTypeInfo.Call(ctx, a.RM, &pb.GetAllResourceTypeInfoRequest{})
	if err != nil {
		return nil, err
	}
	types := slices.DeleteFunc(resp.GetResourceTypeInfo(), func(t *pb.ResourceTypeInfo) bool { return t.GetName() == "memory-mb" || t.GetName() == "vcores" })
	for _, entry := range entries {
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
