package conf

// What the pages offer.
var (
	PageActions = Bool("yarn.resourcemanager.webapp.ui-actions.enabled", true)
	PageTools   = Bool("yarn.webapp.ui1.tools.enable", true)
)
