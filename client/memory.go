package client

import (
	"fmt"
	"strings"

	"github.com/bobbin-yarn/bobbin/conf"
)

// ParseMemory reads a number of MiB or a size with a unit, and rounds up to MiB.
func ParseMemory(text string) (int64, error) {
	if strings.Trim(text, "0123456789") == "" {
		text += "m"
	}
	bytes, err := conf.ParseSize(text)
	if err != nil {
		return 0, fmt.Errorf("want a number of MiB, or a size such as 2g: %w", err)
	}
	return (bytes-1)>>20 + 1, nil
}
