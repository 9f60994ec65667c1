package nodelogs

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
)

// App is an application as one node knows it.
type App struct{ ID, State string }

// Finished reports whether the node has deleted the application's working files, shuffle data included.
func (a App) Finished() bool { return a.State == "FINISHED" }

// Apps lists a node's applications. With log aggregation, a finished one stays listed until its logs are uploaded.
func (c *Client) Apps(ctx context.Context, webAddr string) ([]App, error) {
	body, err := c.get(ctx, c.url(webAddr, "apps"), jsonType, url.Values{})
	if err != nil {
		return nil, err
	}
	defer body.Close()
	var doc struct {
		Apps struct{ App oneOrMany[App] }
	}
	if err := json.NewDecoder(io.LimitReader(body, maxListBytes)).Decode(&doc); err != nil {
		return nil, fmt.Errorf("read the list of applications from %s: %w", webAddr, err)
	}
	return doc.Apps.App, nil
}
