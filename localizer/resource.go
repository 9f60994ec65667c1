package localizer

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"

	"github.com/bobbin-yarn/bobbin/internal/hadoopfs"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

// Resource is one version of a file or folder, and what to do with it.
type Resource struct {
	Source     hadoopfs.Location
	Timestamp  int64 // the source's modification time, in milliseconds
	Type       pb.LocalResourceType
	Visibility pb.LocalResourceVisibility
	Pattern    string // which entries of a PATTERN jar to extract
}

func (r Resource) public() bool { return r.Visibility == pb.LocalResourceVisibility_PUBLIC }

// fileName is the name that the local copy gets.
func (r Resource) fileName() string { return path.Base(r.Source.Path) }

// Check reports what is wrong with a launch context's resources, fetching nothing.
func Check(resources map[string]*pb.LocalResource) error {
	_, err := parseResources(resources)
	return err
}

func parseResources(resources map[string]*pb.LocalResource) (map[string]Resource, error) {
	names := make(map[string]bool, len(resources))
	for name := range resources {
		names[path.Clean(name)] = true
	}
	parsed := make(map[string]Resource, len(resources))
	for _, name := range slices.Sorted(maps.Keys(resources)) {
		r, err := parseResource(resources[name])
		if err == nil {
			err = checkLinkName(name, names)
		}
		if err != nil {
			return nil, fmt.Errorf("local resource %q: %w", name, err)
		}
		parsed[name] = r
	}
	return parsed, nil
}

// checkLinkName keeps a resource's link in the container's folder. One below
// another resource's link would be made inside the shared cache.
func checkLinkName(name string, all map[string]bool) error {
	if !filepath.IsLocal(name) || path.Clean(name) == "." {
		return errors.New("the name must be a relative path inside the container's folder")
	}
	for dir := path.Dir(path.Clean(name)); dir != "."; dir = path.Dir(dir) {
		if all[dir] {
			return fmt.Errorf("the name lies inside the resource %q", dir)
		}
	}
	return nil
}

func parseResource(lr *pb.LocalResource) (Resource, error) {
	switch {
	case lr.GetResource() == nil:
		return Resource{}, errors.New("it has no URL")
	case lr.Type == nil || pb.LocalResourceType_name[int32(lr.GetType())] == "":
		return Resource{}, errors.New("its type must be FILE, ARCHIVE or PATTERN")
	case lr.Visibility == nil || pb.LocalResourceVisibility_name[int32(lr.GetVisibility())] == "":
		return Resource{}, errors.New("its visibility must be PUBLIC, PRIVATE or APPLICATION")
	}
	r := Resource{
		Source:     hadoopfs.LocationFromProto(lr.GetResource()),
		Timestamp:  lr.GetTimestamp(),
		Type:       lr.GetType(),
		Visibility: lr.GetVisibility(),
	}
	if !path.IsAbs(r.Source.Path) || r.Source.Path == "/" {
		return Resource{}, fmt.Errorf("its URL, %s, must have an absolute path below the root", r.Source)
	}
	if r.Type == pb.LocalResourceType_PATTERN {
		r.Pattern = ".*"
		if lr.Pattern != nil {
			r.Pattern = lr.GetPattern()
		}
	}
	return r, nil
}
