package conf

// Node labels in the ResourceManager.
var (
	LabelsOn            = Bool("yarn.node-labels.enabled", false)
	LabelsEnforced      = List("yarn.node-labels.exclusive-enforced-partitions", "")
	MasterLabel         = String("yarn.resourcemanager.node-labels.am.default-node-label-expression", "")
	MastersBorrowLabels = Bool("yarn.resourcemanager.node-labels.am.allow-non-exclusive-allocation", false)

	QueueLabels       = Verbatim(CapacityPrefix+"*.accessible-node-labels", "")
	QueueDefaultLabel = Verbatim(CapacityPrefix+"*.default-node-label-expression", "")
)
