package rm

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"sync"

	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/yarnerr"
)

// Administrators set the attributes under one prefix, and nodes report those under the other.
const (
	assignedPrefix = "rm.yarn.io"
	reportedPrefix = "nm.yarn.io"
)

const maxAttributeText = 255

var (
	attributeName  = regexp.MustCompile(`^[0-9a-zA-Z][0-9a-zA-Z_-]*$`)
	attributeValue = regexp.MustCompile(`^([0-9a-zA-Z][0-9a-zA-Z_.-]*)?$`)
)

// attributes holds hosts' node attributes. Only placement constraints schedule
// by them, so they are kept for clients to read, apart from the core.
type attributes struct {
	store   *nodeStore
	storing sync.Mutex // one administrator at a time

	mu    sync.Mutex
	hosts map[string]map[attributeKey]string
}

type attributeKey struct{ prefix, name string }

func newAttributes() *attributes { return &attributes{hosts: map[string]map[attributeKey]string{}} }

func keyFromProto(key *pb.NodeAttributeKey) attributeKey {
	return attributeKey{cmp.Or(key.GetAttributePrefix(), assignedPrefix), key.GetAttributeName()}
}

func (k attributeKey) proto() *pb.NodeAttributeKey {
	return &pb.NodeAttributeKey{AttributePrefix: &k.prefix, AttributeName: &k.name}
}

func (k attributeKey) compare(l attributeKey) int {
	return cmp.Or(cmp.Compare(k.prefix, l.prefix), cmp.Compare(k.name, l.name))
}

func checkAttributes(prefix string, list []*pb.NodeAttribute) error {
	for _, attribute := range list {
		switch key := keyFromProto(attribute.GetAttributeKey()); {
		case key.prefix != prefix:
			return yarnerr.IO.Errorf("Invalid Attribute Mapping for %s/%s. Prefix should be %s", key.prefix, key.name, prefix)
		case !attributeName.MatchString(key.name) || len(key.name) > maxAttributeText:
			return yarnerr.IO.Errorf("attribute name should only contains {0-9, a-z, A-Z, -, _} and should not started with {-,_}, now it is= %s", key.name)
		case !attributeValue.MatchString(attribute.GetAttributeValue()) || len(attribute.GetAttributeValue()) > maxAttributeText:
			return yarnerr.IO.Errorf("attribute value should only contains {0-9, a-z, A-Z, -, _} and should not started with {-,_}, now it is= %s",
				attribute.GetAttributeValue())
		}
	}
	return nil
}

// report replaces the attributes that a host's node reports.
func (a *attributes) report(host string, list []*pb.NodeAttribute) error {
	if err := checkAttributes(reportedPrefix, list); err != nil {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.change(host, pb.AttributeMappingOperationType_REPLACE, reportedPrefix, list)
	return nil
}

// assign makes an administrator's changes: all of them, or with an error none.
func (a *attributes) assign(req *pb.NodesToAttributesMappingRequest) error {
	operation, entries := req.GetOperation(), req.GetNodeToAttributes()
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, entry := range entries {
		if err := checkAttributes(assignedPrefix, entry.GetNodeAttributes()); err != nil {
			return err
		}
		for _, attribute := range entry.GetNodeAttributes() {
			key := keyFromProto(attribute.GetAttributeKey())
			if _, has := a.hosts[entry.GetNode()][key]; !has && operation == pb.AttributeMappingOperationType_REMOVE {
				return yarnerr.IO.Errorf("Node attribute [%s/%s] doesn't exist on node %s", key.prefix, key.name, entry.GetNode())
			}
		}
	}
	for _, entry := range entries {
		a.change(entry.GetNode(), operation, assignedPrefix, entry.GetNodeAttributes())
	}
	return nil
}

func (a *attributes) change(host string, operation pb.AttributeMappingOperationType, prefix string, list []*pb.NodeAttribute) {
	values := a.hosts[host]
	if values == nil {
		values = map[attributeKey]string{}
		a.hosts[host] = values
	}
	if operation == pb.AttributeMappingOperationType_REPLACE {
		maps.DeleteFunc(values, func(key attributeKey, _ string) bool { return key.prefix == prefix })
	}
	for _, attribute := range list {
		if key := keyFromProto(attribute.GetAttributeKey()); operation == pb.AttributeMappingOperationType_REMOVE {
			delete(values, key)
		} else {
			values[key] = attribute.GetAttributeValue()
		}
	}
	if len(values) == 0 {
		delete(a.hosts, host)
	}
}

// of lists a host's attributes.
func (a *attributes) of(host string) []*pb.NodeAttribute {
	a.mu.Lock()
	defer a.mu.Unlock()
	values := a.hosts[host]
	return convert(slices.SortedFunc(maps.Keys(values), attributeKey.compare), func(key attributeKey) *pb.NodeAttribute {
		return &pb.NodeAttribute{AttributeKey: key.proto(), AttributeType: pb.NodeAttributeType_STRING.Enum(), AttributeValue: new(values[key])}
	})
}

// byHost lists the attributes of the named hosts, or of all.
func (a *attributes) byHost(hosts []string) (entries []*pb.NodeToAttributes) {
	if len(hosts) == 0 {
		a.mu.Lock()
		hosts = slices.Sorted(maps.Keys(a.hosts))
		a.mu.Unlock()
	}
	for _, host := range hosts {
		if list := a.of(host); len(list) > 0 {
			entries = append(entries, &pb.NodeToAttributes{Node: &host, NodeAttributes: list})
		}
	}
	return entries
}

// byKey lists the hosts that have the named attributes, or any.
func (a *attributes) byKey(wanted []attributeKey) []*pb.AttributeToNodes {
	hosts := map[attributeKey][]*pb.NodeToAttributeValue{}
	for _, entry := range a.byHost(nil) {
		for _, attribute := range entry.GetNodeAttributes() {
			if key := keyFromProto(attribute.GetAttributeKey()); anyOrHas(wanted, key) {
				hosts[key] = append(hosts[key], &pb.NodeToAttributeValue{Hostname: entry.Node, AttributeValue: attribute.AttributeValue})
			}
		}
	}
	return convert(slices.SortedFunc(maps.Keys(hosts), attributeKey.compare), func(key attributeKey) *pb.AttributeToNodes {
		return &pb.AttributeToNodes{NodeAttribute: key.proto(), NodeValueMap: hosts[key]}
	})
}

func (a *attributes) handleReports(server *hadooprpc.Server) {
	protocols.GetNodesToAttributes.Handle(server, func(_ context.Context, req *pb.GetNodesToAttributesRequest) (*pb.GetNodesToAttributesResponse, error) {
		return &pb.GetNodesToAttributesResponse{NodesToAttributes: a.byHost(req.GetHostnames())}, nil
	})
	protocols.GetAttributesToNodes.Handle(server, func(_ context.Context, req *pb.GetAttributesToNodesRequest) (*pb.GetAttributesToNodesResponse, error) {
		return &pb.GetAttributesToNodesResponse{AttributesToNodes: a.byKey(convert(req.GetNodeAttributes(), keyFromProto))}, nil
	})
	protocols.GetClusterNodeAttributes.Handle(server, func(context.Context, *pb.GetClusterNodeAttributesRequest) (*pb.GetClusterNodeAttributesResponse, error) {
		return &pb.GetClusterNodeAttributesResponse{NodeAttributes: convert(a.byKey(nil), func(entry *pb.AttributeToNodes) *pb.NodeAttributeInfo {
			return &pb.NodeAttributeInfo{AttributeKey: entry.GetNodeAttribute(), AttributeType: pb.NodeAttributeType_STRING.Enum()}
		})}, nil
	})
}
