package conf

import "time"

// Node labels in the ResourceManager.
var (
	LabelsOn            = Bool("yarn.node-labels.enabled", false)
	LabelsEnforced      = List("yarn.node-labels.exclusive-enforced-partitions", "")
	MasterLabel         = String("yarn.resourcemanager.node-labels.am.default-node-label-expression", "")
	MastersBorrowLabels = Bool("yarn.resourcemanager.node-labels.am.allow-non-exclusive-allocation", false)

	QueueLabels       = Verbatim(CapacityPrefix+"*.accessible-node-labels", "")
	QueueDefaultLabel = Verbatim(CapacityPrefix+"*.default-node-label-expression", "")
)

// Who gives nodes their labels, and where the ResourceManager keeps them.
var (
	LabelSource     = Enum("yarn.node-labels.configuration-type", "centralized", "distributed", "delegated-centralized")
	LabelStore      = String("yarn.node-labels.fs-store.root-dir", "")
	LabelStoreClass = String("yarn.node-labels.fs-store.impl.class", "org.apache.hadoop.yarn.nodelabels.FileSystemNodeLabelsStore")
)

// Where the ResourceManager keeps node attributes, and how it waits for either store.
var (
	AttributeStore = String("yarn.node-attribute.fs-store.root-dir", "")
	NodeStoreTries = Int("yarn.resourcemanager.nodestore-rootdir.num-retries", 1000, AtLeast(0))
	NodeStorePause = Duration("yarn.resourcemanager.nodestore-rootdir.retry-interval-ms", time.Second, time.Millisecond)
)

const ownLabelPrefix = "yarn.nodemanager.node-labels."

// The label that a node gives itself.
var (
	OwnLabelProvider = String(ownLabelPrefix+"provider", "")
	OwnLabel         = String(ownLabelPrefix+"provider.configured-node-partition", "")
	OwnLabelScript   = String(ownLabelPrefix+"provider.script.path", "")
	OwnLabelOptions  = List(ownLabelPrefix+"provider.script.opts", "")
	OwnLabelInterval = Duration(ownLabelPrefix+"provider.fetch-interval-ms", 10*time.Minute, time.Millisecond)
	OwnLabelTimeout  = Duration(ownLabelPrefix+"provider.fetch-timeout-ms", 20*time.Minute, time.Millisecond, AtLeast(time.Millisecond))
	OwnLabelResync   = Duration(ownLabelPrefix+"resync-interval-ms", 2*time.Minute, time.Millisecond)
)
