package cgroups

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
)

// The controllers, under the kernel's names. Version 2 denies devices without one.
const (
	devices = "devices"
	memory  = "memory"
	cpu     = "cpu"
)

// A mount is where the kernel offers a controller.
type mount struct {
	dir string
	v2  bool
}

// findMount takes version 1 where the controller is bound to that, as on a
// hybrid host. Of several mounts, one at or below prefer wins.
func findMount(mounts []*procfs.MountInfo, controller, prefer string) (mount, error) {
	var found []mount
	for _, m := range mounts {
		if _, bound := m.SuperOptions[controller]; m.FSType == "cgroup" && bound {
			found = append(found, mount{m.MountPoint, false})
		}
	}
	for _, m := range mounts {
		if m.FSType == "cgroup2" && (controller == devices || lists(m.MountPoint, "cgroup.controllers", controller)) {
			found = append(found, mount{m.MountPoint, true})
		}
	}
	if len(found) == 0 {
		return mount{}, fmt.Errorf("the %s controller is not mounted; mount it as root before the NodeManager starts", controller)
	}
	if i := slices.IndexFunc(found, func(m mount) bool { return strings.HasPrefix(m.dir+"/", filepath.Clean(prefer)+"/") }); i >= 0 {
		return found[i], nil
	}
	return found[0], nil
}

func lists(dir, file, word string) bool {
	text, _ := os.ReadFile(filepath.Join(dir, file))
	return slices.Contains(strings.Fields(string(text)), word)
}
