package rest

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/httpd"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/rm/cluster"
	"github.com/bobbin-yarn/bobbin/rm/scheduler"
)

// readPartitions returns the default partition and then each label's, and the same by label.
func (s server) readPartitions() (all []scheduler.PartitionReport, byLabel map[string]scheduler.PartitionReport) {
	s.Read(func(c *cluster.Cluster) { all = c.Partitions() })
	byLabel = map[string]scheduler.PartitionReport{}
	for _, p := range all {
		byLabel[p.Label] = p
	}
	return all, byLabel
}

func label(p scheduler.PartitionReport) fields {
	return fields{"name", cmp.Or(p.Label, "<DEFAULT_PARTITION>"), "exclusivity", p.Exclusive}
}

func (s server) size(p scheduler.PartitionReport) fields {
	return fields{"partitionInfo", fields{"resourceAvailable", s.amount(p.Total)}}
}

func labelList(labels []fields) answer {
	return mapped("nodeLabelsInfo", fields{"nodeLabelInfo", labels})
}

func (s server) labels(*http.Request) (answer, error) {
	all, _ := s.readPartitions()
	return labelList(httpd.Each(all[1:], func(p scheduler.PartitionReport) fields { return append(label(p), s.size(p)...) })), nil
}

func (s server) partitions(*http.Request) (answer, error) {
	all, _ := s.readPartitions()
	return labelList(httpd.Each(all, func(p scheduler.PartitionReport) fields {
		return append(append(label(p), s.size(p)...), "activeNMs", p.Nodes)
	})), nil
}

func (s server) nodeToLabels(r *http.Request) (answer, error) {
	resp, err := s.NodeToLabels(r.Context(), new(pb.GetNodesToLabelsRequest))
	_, byLabel := s.readPartitions()
	entries := httpd.Each(resp.GetNodeToLabels(), func(entry *pb.NodeIdToLabels) fields {
		return fields{"key", ids.NodeFromProto(entry.GetNodeId()), "value", fields{"nodeLabelInfo", label(byLabel[entry.GetNodeLabels()[0]])}}
	})
	return mapped("nodeToLabelsInfo", fields{"nodeToLabels", fields{"entry", entries}}), err
}

func (s server) labelsToNodes(r *http.Request) (answer, error) {
	resp, err := s.LabelsToNodes(r.Context(), &pb.GetLabelsToNodesRequest{NodeLabels: list(r, "labels")})
	_, byLabel := s.readPartitions()
	entries := httpd.Each(resp.GetLabelsToNodes(), func(entry *pb.LabelsToNodeIds) fields {
		var nodes []string
		for _, id := range entry.GetNodeId() {
			nodes = append(nodes, ids.NodeFromProto(id).String())
		}
		p := byLabel[entry.GetNodeLabels()]
		return fields{"key", label(p), "value", append(fields{"nodes", nodes}, s.size(p)...)}
	})
	return mapped("labelsToNodesInfo", fields{"labelsToNodes", fields{"entry", entries}}), err
}

// readNode takes a host alone for all of its ports.
func readNode(text string) (ids.Node, error) {
	address, err := conf.ParseAddress(text, 0)
	if err != nil {
		return ids.Node{}, httpd.BadArgument.Errorf("Invalid NodeId [%s]. Expected host:port", text)
	}
	return ids.Node{Host: address.Host, Port: int32(address.Port)}, nil
}

func (s server) labelsOfNode(r *http.Request) (answer, error) {
	id, err := readNode(r.PathValue("node"))
	var name string
	s.Read(func(c *cluster.Cluster) {
		if n, found := c.NodeReport(id); found {
			name = n.Label
		} else {
			name = c.Labels().Of(id)
		}
	})
	if name == "" {
		return labelList(nil), err
	}
	_, byLabel := s.readPartitions()
	return labelList([]fields{label(byLabel[name])}), nil
}

// labelled words the outcome of a change of labels.
func labelled(r *http.Request, err error) (answer, error) {
	switch {
	case err == nil:
		return done, nil
	case isDenial(err):
		return nil, httpd.Unauthorized.Errorf("User %s not authorized for post to ...%s ", httpd.User(r), strings.TrimPrefix(r.URL.Path, Prefix))
	}
	return nil, httpd.Failure{Exception: httpd.BadRequest, Message: err.Error()}
}

func (s server) addLabels(r *http.Request) (answer, error) {
	body, err := httpd.ReadBody(r)
	if err != nil {
		return nil, err
	}
	req := new(pb.AddToClusterNodeLabelsRequest)
	for _, e := range body.All("nodeLabelInfo") {
		req.NodeLabels = append(req.NodeLabels, &pb.NodeLabel{Name: new(e.Get("name").Text()), IsExclusive: new(e.Get("exclusivity").Bool(false))})
	}
	if err := body.Err(); err != nil {
		return nil, err
	}
	_, err = s.AddLabels(r.Context(), req)
	return labelled(r, err)
}

func (s server) removeLabels(r *http.Request) (answer, error) {
	_, err := s.RemoveLabels(r.Context(), &pb.RemoveFromClusterNodeLabelsRequest{NodeLabels: list(r, "labels")})
	return labelled(r, err)
}

func (s server) replaceLabels(r *http.Request) (answer, error) {
	body, err := httpd.ReadBody(r)
	if err != nil {
		return nil, err
	}
	req := new(pb.ReplaceLabelsOnNodeRequest)
	for _, e := range body.All("nodeToLabels") {
		id, err := readNode(e.Get("nodeId").Text())
		if err != nil {
			return nil, err
		}
		req.NodeToLabels = append(req.NodeToLabels, &pb.NodeIdToLabels{NodeId: id.Proto(), NodeLabels: e.Texts("labels")})
	}
	_, err = s.ReplaceLabels(r.Context(), req)
	return labelled(r, err)
}

func (s server) replaceLabelsOfNode(r *http.Request) (answer, error) {
	id, err := readNode(r.PathValue("node"))
	if err != nil {
		return nil, err
	}
	_, err = s.ReplaceLabels(r.Context(), &pb.ReplaceLabelsOnNodeRequest{NodeToLabels: []*pb.NodeIdToLabels{{NodeId: id.Proto(), NodeLabels: list(r, "labels")}}})
	return labelled(r, err)
}
