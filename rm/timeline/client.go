package timeline

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/bobbin-yarn/bobbin/conf"
)

const (
	path        = "/ws/v1/timeline/"
	callTimeout = time.Minute
	maxReply    = 4 << 20
)

// Client calls a timeline server of version 1 or 1.5.
type Client struct {
	web             *http.Client
	scheme, address string
	user            string
}

// NewClient returns a client of the server that cfg names. user is who it claims to be where the server asks for no proof.
func NewClient(cfg *conf.Config, web *http.Client, user string) *Client {
	return &Client{web: web, scheme: conf.WebScheme(cfg), address: conf.TimelineServer(cfg), user: user}
}

// refusal is an answer other than success.
type refusal struct{ status, text string }

func (r *refusal) Error() string { return fmt.Sprintf("%s: %.300q", r.status, r.text) }

// rejection names an entity that the server left out of a request that it took.
type rejection struct {
	Entity    string
	ErrorCode int
}

// put posts a document of entities.
func (c *Client) put(ctx context.Context, entities []byte) ([]rejection, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	to := url.URL{Scheme: c.scheme, Host: c.address, Path: path, RawQuery: url.Values{"user.name": {c.user}}.Encode()}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, to.String(), bytes.NewReader(entities))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept", "application/json")
	resp, err := c.web.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(io.LimitReader(resp.Body, maxReply))
	if err != nil {
		return nil, err
	}
	var reply struct{ Errors []rejection }
	if resp.StatusCode != http.StatusOK || json.Unmarshal(text, &reply) != nil {
		return nil, &refusal{resp.Status, string(text)}
	}
	return reply.Errors, nil
}
