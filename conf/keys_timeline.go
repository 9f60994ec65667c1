package conf

import (
	"slices"
	"time"
)

// What the ResourceManager publishes to a timeline server, and where that is.
var (
	timelineEnabled  = Bool("yarn.timeline-service.enabled", false).OnlyIn(ResourceManager)
	timelineVersion  = Float("yarn.timeline-service.version", 1).OnlyIn(ResourceManager)
	timelineVersions = List("yarn.timeline-service.versions", "", allNumbers).OnlyIn(ResourceManager)
	timelinePublish  = Bool("yarn.system-metrics-publisher.enabled", false).OnlyIn(ResourceManager)

	timelineAddress      = String("yarn.timeline-service.webapp.address", "${yarn.timeline-service.hostname}:8188").OnlyIn(ResourceManager)
	timelineHTTPSAddress = String("yarn.timeline-service.webapp.https.address", "${yarn.timeline-service.hostname}:8190").OnlyIn(ResourceManager)

	TimelineAllContainers = Bool("yarn.timeline-service.generic-application-history.save-non-am-container-meta-info", true).OnlyIn(ResourceManager)
	TimelineBatch         = Int("yarn.resourcemanager.system-metrics-publisher.timeline-server-v1.batch-size", 1000, AtLeast(1)).OnlyIn(ResourceManager)
	TimelineRetries       = Int("yarn.timeline-service.client.max-retries", 30, AtLeast(-1)).OnlyIn(ResourceManager)
	TimelineRetryInterval = Duration("yarn.timeline-service.client.retry-interval-ms", time.Second, time.Millisecond, AtLeast(time.Millisecond)).OnlyIn(ResourceManager)
)

// TimelineDiscards is what the daemons say where version 2 is on.
const TimelineDiscards = "version 2 of the timeline service gets nothing, and masters' entities for it are discarded"

func allNumbers(texts []string) error {
	for _, text := range texts {
		if _, err := ParseFloat(text); err != nil {
			return err
		}
	}
	return nil
}

// TimelineSpeaks reports whether the timeline service is on in a major version. Version 1.5 counts as 1.
func TimelineSpeaks(c *Config, major int) bool {
	if !timelineEnabled.Get(c) {
		return false
	}
	if !timelineVersions.IsSet(c) {
		return int(timelineVersion.Get(c)) == major
	}
	return slices.ContainsFunc(timelineVersions.Get(c), func(text string) bool {
		version, _ := ParseFloat(text) // loading checked it
		return int(version) == major
	})
}

// TimelineServer returns the host and port of the version 1 server, under [WebScheme].
func TimelineServer(c *Config) string {
	if HTTPSOnly(c) {
		return timelineHTTPSAddress.Get(c)
	}
	return timelineAddress.Get(c)
}

// TimelinePublished reports whether the ResourceManager is to publish to a version 1 server.
func TimelinePublished(c *Config) bool { return TimelineSpeaks(c, 1) && timelinePublish.Get(c) }
