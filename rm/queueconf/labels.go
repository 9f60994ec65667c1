package queueconf

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

// AnyLabel among a queue's labels gives it access to all.
const AnyLabel = "*"

// labelInfix stands between a queue's path and a label in the keys for that label.
const labelInfix = ".accessible-node-labels."

// Labelling is the cluster's settings for node labels.
type Labelling struct {
	Enabled bool
	// Master is the label of a master that names none itself.
	Master string
	// MastersBorrow lets masters without a label run on the nodes of a shared one.
	MastersBorrow bool
	// Enforced labels are used by all of an application's containers, or by none.
	Enforced []string
}

func readLabelling(cfg *conf.Config) Labelling {
	return Labelling{
		Enabled: conf.LabelsOn.Get(cfg), Master: conf.MasterLabel.Get(cfg),
		MastersBorrow: conf.MastersBorrowLabels.Get(cfg), Enforced: conf.LabelsEnforced.Get(cfg),
	}
}

// Enforces reports whether an ask that has this label, or whose application has it, gets the application's.
func (l *Labelling) Enforces(label string) bool { return slices.Contains(l.Enforced, label) }

// MayUse reports whether the queue's applications may ask for the label. All may ask for none.
func (q *Queue) MayUse(label string) bool {
	return label == "" || slices.Contains(q.Labels, label) || slices.Contains(q.Labels, AnyLabel)
}

// HasPartIn reports whether the files say anything of the queue's part in the label's nodes.
func (q *Queue) HasPartIn(label string) bool {
	return label == "" || q.Parent == nil || q.byLabel[label] != nil || q.Dynamic && !q.Parent.Creation.Managed && q.Parent.HasPartIn(label)
}

// On returns the queue's settings as they apply to the nodes with a label. As
// in stock, it gets none of those nodes until it has a key for that label.
func (q *Queue) On(label string) *Queue {
	if label == "" {
		return q
	}
	view := *q
	view.Label = label
	switch own := q.byLabel[label]; {
	case own != nil:
		view.Guarantee, view.Maximum, view.MasterShare = own.Guarantee, own.Maximum, own.MasterShare
	case q.Parent == nil:
	case q.HasPartIn(label):
		view.Guarantee, view.Maximum = uniform(Weight, 1), Quota{}
	default:
		view.Guarantee, view.Maximum = uniform(Percent, 0), uniform(Percent, 0)
	}
	if !q.MayUse(label) {
		view.Maximum = uniform(Percent, 0)
	}
	return &view
}

// LabelPath is the path under which the keys of a queue returned by [Queue.On] are.
func (q *Queue) LabelPath() string {
	if q.Label == "" {
		return q.SettingsPath()
	}
	return q.SettingsPath() + labelInfix + q.Label
}

func (s *section) readLabels() error {
	q := s.q
	q.Labels = []string{AnyLabel}
	if q.Parent != nil {
		q.Labels = q.Parent.Labels
		if key, set := s.lookup(conf.QueueLabels); set {
			if q.Labels = slices.Compact(slices.Sorted(slices.Values(conf.SplitList(key.Get(s.cfg))))); q.MayUse(AnyLabel) {
				q.Labels = []string{AnyLabel}
			}
			if i := slices.IndexFunc(q.Labels, func(label string) bool { return !q.Parent.MayUse(label) }); i >= 0 {
				return key.Errorf(s.cfg, "%s cannot have the label %s, which its parent lacks", q.Path, q.Labels[i])
			}
		}
	}
	key, set := s.lookup(conf.QueueDefaultLabel)
	if set {
		q.DefaultLabel = strings.TrimSpace(key.Get(s.cfg))
	} else if q.Parent != nil && slices.Equal(q.Labels, q.Parent.Labels) {
		q.DefaultLabel = q.Parent.DefaultLabel
	}
	if q.Leaf && !q.MayUse(q.DefaultLabel) {
		return key.Errorf(s.cfg, "%s may not use its default label %s: add it to %s", q.Path, q.DefaultLabel, conf.QueueLabels.For(s.paths[0]).Name())
	}
	return s.readLabelParts()
}

func (s *section) readLabelParts() error {
	q := s.q
	for _, path := range s.paths {
		prefix := conf.CapacityPrefix + path + labelInfix
		for _, setting := range s.cfg.Prefixed(prefix) {
			label, _, _ := strings.Cut(setting.Key[len(prefix):], ".")
			if q.byLabel[label] != nil {
				continue
			}
			part := &section{s.capacityFile, &Queue{Path: q.Path, Parent: q.Parent}, nil}
			for _, path := range s.paths {
				part.paths = append(part.paths, path+labelInfix+label)
			}
			if err := part.readQuotas(); err != nil {
				return err
			}
			part.q.MasterShare = float32(getOr(part, conf.QueueMasterShare, float64(q.MasterShare)))
			if q.byLabel == nil {
				q.byLabel = map[string]*Queue{}
			}
			q.byLabel[label] = part.q
		}
	}
	return nil
}

// checkLabelParts applies to each label the rules on how a parent may be divided.
func (f *capacityFile) checkLabelParts(q *Queue) error {
	if len(q.Children) == 0 || !conf.CapacityLegacyMode.Get(f.cfg) {
		return nil
	}
	labels := slices.Collect(maps.Keys(q.byLabel))
	byPercent := true
	for _, child := range q.Children {
		byPercent = byPercent && child.Guarantee[resource.Memory].Kind == Percent
		if q.Parent == nil {
			labels = slices.AppendSeq(labels, maps.Keys(child.byLabel))
		}
	}
	slices.Sort(labels)
	var errs []error
	for _, label := range slices.Compact(labels) {
		view, percent, divided := q.On(label), byPercent, false
		view.Children = nil
		for _, child := range q.Children {
			part := child.On(label)
			view.Children = append(view.Children, part)
			percent, divided = percent && part.Guarantee[resource.Memory].Kind == Percent, divided || part.Guarantee[resource.Memory].Value > 0
		}
		if !percent || !divided {
			continue
		}
		if err := f.checkChildren(view); err != nil {
			errs = append(errs, fmt.Errorf("%w, for the label %s (see %s)", err, label, conf.QueueCapacity.For(view.Children[0].LabelPath()).Name()))
		}
	}
	return errors.Join(errs...)
}

// OfMaster returns a master's label, given its own, its application's, and the one that the tasks get.
func (l *Labelling) OfMaster(own, ofApp, ofTasks string) string {
	if l.Enforces(own) || l.Enforces(ofApp) {
		own = ofApp
	}
	return cmp.Or(own, l.Master, ofTasks)
}
