package conf

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Written lists the properties in a folder's files in the order in which they are
// read, with those that a later one overrides. Keys have their current names, and
// values are not resolved. What a malformed file holds before its mistake is listed too.
func Written(dir string) ([]Setting, error) {
	var all []Setting
	var errs []error
	for _, f := range siteFiles {
		path := filepath.Join(dir, f.name)
		if _, err := os.Lstat(path); f.name == "" || errors.Is(err, fs.ErrNotExist) {
			continue
		}
		props, err := readProperties(path)
		errs = append(errs, err)
		for _, p := range props {
			if p.hasValue {
				all = append(all, Setting{Key: (&Config{}).currentName(p.name), Value: p.value, Raw: p.value, Source: p.source, Final: p.final})
			}
		}
	}
	return all, errors.Join(errs...)
}
