package conf

import (
	"encoding/xml"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// FormatSite returns values as a Hadoop site file.
func FormatSite(values map[string]string) []byte {
	type element struct {
		Name  string `xml:"name"`
		Value string `xml:"value,omitempty"`
		// Hadoop passes over an empty <value>, but not over an empty attribute.
		Empty *string `xml:"value,attr"`
	}
	var site struct {
		XMLName    xml.Name  `xml:"configuration"`
		Properties []element `xml:"property"`
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		e := element{Name: key, Value: values[key]}
		if e.Value == "" {
			e.Empty = new("")
		}
		site.Properties = append(site.Properties, e)
	}
	body, _ := xml.MarshalIndent(site, "", "  ") // which only a type can fail
	return fmt.Appendf(nil, "%s%s\n", xml.Header, body)
}

// WriteSite writes values as a Hadoop site file. It appears whole or not at all.
func WriteSite(path string, values map[string]string) error {
	f, err := os.CreateTemp(filepath.Dir(path), ".site-*")
	if err != nil {
		return err
	}
	_, err = f.Write(FormatSite(values))
	if err = errors.Join(err, f.Chmod(0o644), f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(f.Name()))
	}
	return nil
}
