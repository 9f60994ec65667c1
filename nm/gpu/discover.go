package gpu

import (
	"bytes"
	"context"
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/script"
)

// A Device is one GPU.
type Device struct {
	Index int    // in nvidia-smi's order
	Minor int    // of its device node
	UUID  string // empty if nvidia-smi did not give it
}

const (
	toolName     = "nvidia-smi"
	toolPatience = time.Minute
)

// inventory returns the GPUs that containers may have, and the minor numbers of all that the node has.
func inventory(ctx context.Context, cfg *conf.Config) (usable []Device, minors []int, _ error) {
	found, err := discover(ctx, conf.GPUDiscoveryPath.Get(cfg))
	if list := conf.GPUDevices.Get(cfg); slices.Equal(list, []string{"auto"}) {
		if usable = found; err != nil {
			return nil, nil, conf.GPUDiscoveryPath.Errorf(cfg, "%w; or list the GPUs in %s", err, conf.GPUDevices.Name())
		}
	} else if usable, err = parseList(list, found); err != nil {
		return nil, nil, conf.GPUDevices.Errorf(cfg, "%w", err)
	}
	for _, d := range slices.Concat(found, usable) {
		minors = append(minors, d.Minor)
	}
	nodes, _ := filepath.Glob("/dev/nvidia[0-9]*") // the pattern is well formed
	for _, node := range nodes {
		if minor, err := strconv.Atoi(strings.TrimPrefix(node, "/dev/nvidia")); err == nil {
			minors = append(minors, minor)
		}
	}
	slices.Sort(minors)
	return usable, slices.Compact(minors), nil
}

// parseList reads entries of the form index:minor.
func parseList(list []string, found []Device) (devices []Device, _ error) {
	for _, entry := range list {
		before, after, _ := strings.Cut(entry, ":")
		index, errIndex := strconv.ParseUint(strings.TrimSpace(before), 10, 16)
		minor, errMinor := strconv.ParseUint(strings.TrimSpace(after), 10, 16)
		d := Device{Index: int(index), Minor: int(minor)}
		same := func(other Device) bool { return other.Minor == d.Minor }
		if errIndex != nil || errMinor != nil {
			return nil, fmt.Errorf("%q is not of the form index:minor", entry)
		} else if slices.ContainsFunc(devices, same) {
			return nil, fmt.Errorf("the minor number %d is listed twice", minor)
		}
		if i := slices.IndexFunc(found, same); i >= 0 {
			d.UUID = found[i].UUID
		}
		devices = append(devices, d)
	}
	return devices, nil
}

// discover looks for the tool as stock does: at or in the configured path, then in the usual folders.
func discover(ctx context.Context, configured string) ([]Device, error) {
	var places []string
	if configured != "" {
		places = []string{configured, filepath.Join(configured, toolName)}
	}
	places = append(places, "/usr/bin/"+toolName, "/bin/"+toolName, "/usr/local/nvidia/bin/"+toolName)
	i := slices.IndexFunc(places, func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && info.Mode().IsRegular()
	})
	if i < 0 {
		return nil, fmt.Errorf("%s is not at %s", toolName, strings.Join(places, ", "))
	}
	ctx, cancel := context.WithTimeout(ctx, toolPatience)
	defer cancel()
	var out bytes.Buffer
	if err := (script.Script{Path: places[i], Args: []string{"-x", "-q"}}).Run(ctx, &out); err != nil {
		return nil, fmt.Errorf("%s: %w: %.300s", places[i], err, strings.Join(strings.Fields(out.String()), " "))
	}
	devices, err := parseReport(out.Bytes())
	if err != nil {
		return nil, fmt.Errorf("the output of %s: %w", places[i], err)
	}
	return devices, nil
}

func parseReport(text []byte) (devices []Device, _ error) {
	var report struct {
		XMLName xml.Name `xml:"nvidia_smi_log"`
		GPUs    []struct {
			UUID  string `xml:"uuid"`
			Minor string `xml:"minor_number"`
		} `xml:"gpu"`
	}
	if err := xml.Unmarshal(text, &report); err != nil {
		return nil, err
	}
	for i, g := range report.GPUs {
		minor, err := strconv.ParseUint(strings.TrimSpace(g.Minor), 10, 16)
		if err != nil || slices.ContainsFunc(devices, func(d Device) bool { return d.Minor == int(minor) }) {
			return nil, fmt.Errorf("GPU %d has no minor number of its own, but %q", i, g.Minor)
		}
		d := Device{Index: i, Minor: int(minor)}
		if uuid := strings.TrimSpace(g.UUID); strings.HasPrefix(uuid, "GPU-") {
			d.UUID = uuid
		}
		devices = append(devices, d)
	}
	return devices, nil
}
