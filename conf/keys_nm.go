package conf

import (
	"fmt"
	"regexp"
	"strconv"
	"time"
)

// The NodeManager's folders. A delay of -1 keeps containers' folders for ever.
var (
	NMLocalDirs   = List("yarn.nodemanager.local-dirs", "${hadoop.tmp.dir}/nm-local-dir")
	NMLogDirs     = List("yarn.nodemanager.log-dirs", "${yarn.log.dir}/userlogs")
	NMLogDirMode  = declare("yarn.nodemanager.default-container-executor.log-dirs.permissions", "710", parseMode, nil)
	NMDeleteDelay = Duration("yarn.nodemanager.delete.debug-delay-sec", 0, time.Second, AtLeast(-time.Second))
)

// A container's environment. A blank whitelist or admin-env passes nothing.
var (
	NMEnvWhitelist = Verbatim("yarn.nodemanager.env-whitelist",
		"JAVA_HOME,HADOOP_COMMON_HOME,HADOOP_HDFS_HOME,HADOOP_CONF_DIR,CLASSPATH_PREPEND_DISTCACHE,HADOOP_YARN_HOME,HADOOP_HOME,PATH,LANG,TZ")
	NMAdminEnv      = Verbatim("yarn.nodemanager.admin-env", "MALLOC_ARENA_MAX=$MALLOC_ARENA_MAX")
	NMAdminVariable = String("yarn.nodemanager.admin-env.*", "")
	NMForcePath     = String("yarn.nodemanager.force.path", "")
	NMUserHome      = String("yarn.nodemanager.user-home-dir", "/home/")
)

// How containers are launched, stopped and reported.
var (
	NMNiceness         = Int("yarn.nodemanager.container-executor.os.sched.priority.adjustment", 0)
	NMDebugOutput      = Bool("yarn.nodemanager.log-container-debug-info.enabled", true)
	NMKillGrace        = Duration("yarn.nodemanager.sleep-delay-before-sigkill.ms", 250*time.Millisecond, time.Millisecond)
	NMRetryPause       = Duration("yarn.nodemanager.container-retry-minimum-interval-ms", time.Second, time.Millisecond)
	NMDiagnosticsLimit = Int("yarn.nodemanager.container-diagnostics-maximum-size", 10000, AtLeast(0))
	NMStderrPattern    = String("yarn.nodemanager.container.stderr.pattern", "{*stderr*,*STDERR*}")
	NMStderrTail       = Size("yarn.nodemanager.container.stderr.tail.bytes", 4096, Between[int64](0, 64<<20))
	NMRememberStopped  = Duration("yarn.nodemanager.duration-to-track-stopped-containers", 10*time.Minute, time.Millisecond, AtLeast(time.Duration(0)))
)

// The NodeManager's side of its link to the ResourceManager. Where set, the
// first two replace RMConnectWait and RMConnectInterval.
var (
	NMToRMWait     = Duration("yarn.nodemanager.resourcemanager.connect.max-wait.ms", 0, time.Millisecond, AtLeast(-time.Millisecond))
	NMToRMInterval = Duration("yarn.nodemanager.resourcemanager.connect.retry-interval.ms", 0, time.Millisecond, AtLeast(time.Duration(0)))
	NMKeepOnResync = Bool("yarn.resourcemanager.work-preserving-recovery.enabled", true).OnlyIn(NodeManager)
)

// Recovery of the NodeManager. With NMSupervised, its containers also outlive an orderly stop.
var (
	NMRecovery    = Bool("yarn.nodemanager.recovery.enabled", false)
	NMRecoveryDir = String("yarn.nodemanager.recovery.dir", "${hadoop.tmp.dir}/yarn-nm-recovery")
	NMSupervised  = Bool("yarn.nodemanager.recovery.supervised", false)
)

// Auxiliary services.
var (
	NMServices         = List("yarn.nodemanager.aux-services", "", checkServiceNames)
	NMServiceClass     = String("yarn.nodemanager.aux-services.*.class", "")
	NMServiceClasspath = String("yarn.nodemanager.aux-services.*.classpath", "")
)

// The NodeManager's REST calls.
var (
	LogServerPages      = String("yarn.log.server.url", "")
	LogServerWebService = String("yarn.log.server.web-service.url", "")
	WebAnonymousUser    = String("hadoop.http.staticuser.user", "dr.who")
	FilterListsByUser   = Bool("yarn.webapp.filter-entity-list-by-user", false)
)

func parseMode(text string) (uint32, error) {
	mode, err := strconv.ParseUint(trim(text), 8, 9)
	if err != nil {
		return 0, fmt.Errorf("%q is not an octal mode such as 750", text)
	}
	return uint32(mode), nil
}

// A service's name becomes part of a variable's.
var serviceName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func checkServiceNames(names []string) error {
	for _, name := range names {
		if !serviceName.MatchString(name) {
			return fmt.Errorf("%q is not a service's name: use letters, digits and _, and no digit first", name)
		}
	}
	return nil
}
