// Package nodelogs reads containers' logs from a NodeManager's REST API, which
// serves them for as long as their application is known to that node.
package nodelogs

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/auth"
	"github.com/bobbin-yarn/bobbin/internal/secrets"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
)

const (
	jsonType      = "application/json"
	answerTimeout = time.Minute
	// connsPerNode bounds the load of following many containers on one node.
	connsPerNode  = 8
	maxListBytes  = 16 << 20
	maxErrorBytes = 1 << 10
)

// Client talks to any number of NodeManagers.
type Client struct {
	http   *http.Client
	scheme string
	user   string
	doAs   string
}

// NewClient returns a client that shows the nodes the process's Kerberos login, or else names user to them.
func NewClient(cfg *conf.Config, user string) *Client {
	transport := secrets.Transport(cfg)
	transport.ResponseHeaderTimeout, transport.MaxConnsPerHost, transport.MaxIdleConnsPerHost = answerTimeout, connsPerNode, connsPerNode
	login, _ := auth.UserOptions(cfg) // without a ticket, a node that wants one says so
	return &Client{scheme: conf.WebScheme(cfg), user: user, doAs: login.DoAs, http: auth.NodeHTTPClient(cfg, transport, login.Kerberos)}
}

// WithoutRedirects keeps the client from following a node to a log server, and returns it.
func (c *Client) WithoutRedirects() *Client {
	c.http.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return c
}

// Close drops the client's idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Container is the logs of one container.
type Container struct {
	client *Client
	url    url.URL
}

// Container finds a container's logs on the node with the given web address,
// which is host:port with or without a scheme.
func (c *Client) Container(webAddr string, id ids.Container) Container {
	return Container{c, c.url(webAddr, "containers/"+id.String()+"/logs")}
}

func (c *Client) url(webAddr, path string) url.URL {
	scheme, host, ok := strings.Cut(webAddr, "://")
	if !ok {
		scheme, host = c.scheme, webAddr
	}
	return url.URL{Scheme: scheme, Host: host, Path: "/ws/v1/node/" + path}
}

// Kept lists the containers of an application whose logs are still on a node,
// ended ones included. Only Bobbin's NodeManager can tell.
func (c *Client) Kept(ctx context.Context, webAddr string, app ids.App) ([]ids.Container, error) {
	body, err := c.get(ctx, c.url(webAddr, "apps/"+app.String()+"/logs"), jsonType, url.Values{})
	if err != nil {
		return nil, err
	}
	defer body.Close()
	var doc struct{ ContainerIDs []string }
	if err := json.NewDecoder(io.LimitReader(body, maxListBytes)).Decode(&doc); err != nil {
		return nil, fmt.Errorf("read the list of containers from %s: %w", webAddr, err)
	}
	kept := make([]ids.Container, len(doc.ContainerIDs))
	for i, name := range doc.ContainerIDs {
		if kept[i], err = ids.ParseContainer(name); err != nil {
			return nil, err
		}
	}
	return kept, nil
}

// File describes one log file.
type File struct {
	Name       string `json:"fileName"`
	Size       int64  `json:"fileSize,string"`
	Modified   string `json:"lastModifiedTime"` // as the node words it
	Aggregated bool   `json:"-"`                // a part that has already left the node
}

// List returns the container's log files.
func (c Container) List(ctx context.Context) ([]File, error) {
	body, err := c.client.get(ctx, c.url, jsonType, url.Values{})
	if err != nil {
		return nil, err
	}
	defer body.Close()
	files, err := parseList(io.LimitReader(body, maxListBytes))
	if err != nil {
		return nil, fmt.Errorf("read the list of logs from %s: %w", c.url.Host, err)
	}
	return files, nil
}

type listing struct {
	Kind  string          `json:"logAggregationType"`
	Files oneOrMany[File] `json:"containerLogInfo"`
}

func parseList(r io.Reader) ([]File, error) {
	var doc struct {
		Listings oneOrMany[listing] `json:"containerLogsInfo"`
	}
	if err := json.NewDecoder(r).Decode(&doc); err != nil {
		return nil, err
	}
	var files []File
	for _, l := range doc.Listings {
		for _, f := range l.Files {
			f.Aggregated = l.Kind == "AGGREGATED"
			files = append(files, f)
		}
	}
	return files, nil
}

// oneOrMany reads a JSON list, which stock writes bare when it has one element.
type oneOrMany[T any] []T

func (l *oneOrMany[T]) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return json.Unmarshal(data, (*[]T)(l))
	}
	*l = make([]T, 1)
	return json.Unmarshal(data, &(*l)[0])
}

func (c *Client) get(ctx context.Context, u url.URL, accept string, query url.Values) (io.ReadCloser, error) {
	query.Set("user.name", c.user)
	if c.doAs != "" {
		query.Set("doAs", c.doAs)
	}
	u.RawQuery = query.Encode()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept", accept)
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode == http.StatusOK {
		return resp.Body, nil
	}
	defer resp.Body.Close()
	reason, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBytes)) // the status alone will do
	return nil, refusal{resp.StatusCode, fmt.Sprintf("%s answered %s: %s", u.Host, resp.Status, strings.TrimSpace(string(reason)))}
}

// A refusal matches fs.ErrNotExist if the node says that the logs are not there, or are elsewhere.
type refusal struct {
	status int
	text   string
}

func (r refusal) Error() string { return r.text }

func (r refusal) Is(target error) bool {
	return target == fs.ErrNotExist && (r.status == http.StatusNotFound || r.status == http.StatusTemporaryRedirect)
}
