package hadoopfs

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/bobbin-yarn/bobbin/conf"
)

// gsBucket serves gs: URLs over the JSON API, the only one that gives times in milliseconds as Hadoop's connector does.
type gsBucket struct {
	name, root, api string // the last two end in a slash
	transport       http.RoundTripper
	header          http.Header
	lent            bool // transport has the process's login
	retry           backoff
}

func (p *Pool) newGSBucket(name string, lent bool) (bucket, error) {
	access, err := p.gsAccess.get(func() (gsAccess, error) { return readGSAccess(p.cfg) })
	b := &gsBucket{
		name: url.PathEscape(name), root: strings.TrimSuffix(conf.GSRoot.Get(p.cfg), "/") + "/", api: strings.Trim(conf.GSServicePath.Get(p.cfg), "/") + "/",
		transport: access.anonymous, header: access.header, lent: lent, retry: backoff{conf.GSRetries.Get(p.cfg), 200 * time.Millisecond, 10 * time.Second},
	}
	if lent {
		b.transport = access.own
	}
	return b, err
}

// address takes "" for a call on metadata, or else "download/" or "upload/".
func (b *gsBucket) address(media, key string, query url.Values) string {
	address := b.root + media + b.api + "b/" + b.name + "/o"
	if key != "" {
		address += "/" + escapeKey(key)
	}
	return address + "?" + query.Encode()
}

func escapeKey(key string) string { return strings.ReplaceAll(url.QueryEscape(key), "+", "%20") }

func (b *gsBucket) send(ctx context.Context, method, address string, header http.Header, body []byte) (resp *http.Response, err error) {
	err = b.retry.repeat(ctx, func() error {
		req, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
		if err != nil {
			return withoutURL(err)
		}
		maps.Copy(req.Header, b.header)
		maps.Copy(req.Header, header)
		if !strings.Contains(address, "alt=media") {
			req.Header.Del("Accept-Encoding")
		}
		resp, err = roundTrip(b.transport, req)
		return err
	})
	if !b.lent {
		err = explainUnlent(err)
	}
	return resp, err
}

func (b *gsBucket) call(ctx context.Context, method, address string, header http.Header, body []byte, into any) error {
	resp, err := b.send(ctx, method, address, header, body)
	if err != nil {
		return err
	}
	return decodeReply(resp, into)
}

type gsObject struct {
	Name             string
	Size, Generation json.Number
	Updated          time.Time
}

func (o gsObject) object() object {
	size, _ := o.Size.Int64() // it is a number or absent
	return object{key: o.Name, version: o.Generation.String(), size: size, modified: o.Updated}
}

func (b *gsBucket) head(ctx context.Context, key string) (object, error) {
	var o gsObject
	err := b.call(ctx, http.MethodGet, b.address("", key, nil), nil, nil, &o)
	return o.object(), err
}

func (b *gsBucket) list(ctx context.Context, q listing) (page []object, next string, _ error) {
	query := url.Values{"prefix": {q.prefix}, "delimiter": {q.delimiter}, "pageToken": {q.from}, "maxResults": {strconv.Itoa(int(q.limit))}}
	maps.DeleteFunc(query, func(_ string, values []string) bool { return values[0] == "" })
	var reply struct {
		Items         []gsObject
		Prefixes      []string
		NextPageToken string
	}
	err := b.call(ctx, http.MethodGet, b.address("", "", query), nil, nil, &reply)
	for _, o := range reply.Items {
		page = append(page, o.object())
	}
	for _, prefix := range reply.Prefixes {
		page = append(page, object{key: prefix})
	}
	return page, reply.NextPageToken, err
}

func (b *gsBucket) get(ctx context.Context, o object, offset int64) (io.ReadCloser, error) {
	address := b.address("download/", o.key, url.Values{"alt": {"media"}, "generation": {o.version}})
	resp, err := b.send(ctx, http.MethodGet, address, rangeFrom(offset), nil)
	if errors.Is(err, fs.ErrNotExist) {
		err = errChanged
	}
	if err != nil {
		return nil, err
	}
	return bodyFrom(offset, resp.Header.Get("Content-Range"), resp.Body)
}

const binaryType = "application/octet-stream"

func (b *gsBucket) put(ctx context.Context, key string, content *parts) error {
	part, last, err := content.next()
	if err != nil {
		return err
	}
	metadata, _ := json.Marshal(map[string]string{"name": key}) // strings always encode
	if last {
		boundary := rand.Text()
		body := fmt.Appendf(nil, "--%s\r\nContent-Type: application/json\r\n\r\n%s\r\n--%[1]s\r\nContent-Type: %[3]s\r\n\r\n%[4]s\r\n--%[1]s--",
			boundary, metadata, binaryType, part)
		address := b.address("upload/", "", url.Values{"uploadType": {"multipart"}, "name": {key}})
		return b.call(ctx, http.MethodPost, address, http.Header{"Content-Type": {"multipart/related; boundary=" + boundary}}, body, nil)
	}
	address := b.address("upload/", "", url.Values{"uploadType": {"resumable"}, "name": {key}})
	resp, err := b.send(ctx, http.MethodPost, address, http.Header{"Content-Type": {"application/json"}, "X-Upload-Content-Type": {binaryType}}, metadata)
	if err != nil {
		return err
	}
	session, err := redirection(resp)
	for offset := 0; err == nil; part, last, err = content.next() {
		span := fmt.Sprintf("bytes %d-%d/", offset, offset+len(part)-1)
		if offset += len(part); last {
			return b.call(ctx, http.MethodPut, session.String(), http.Header{"Content-Range": {span + strconv.Itoa(offset)}}, part, nil)
		}
		if resp, err = b.send(ctx, http.MethodPut, session.String(), http.Header{"Content-Range": {span + "*"}}, part); err != nil {
			return err
		}
		_ = resp.Body.Close() // if it kept less than was sent, it refuses the next part
	}
	return err
}

func (b *gsBucket) copy(ctx context.Context, from object, to string) error {
	header := http.Header{"Content-Type": {"application/json"}}
	for name, values := range b.header {
		header[strings.Replace(name, "X-Goog-", "X-Goog-Copy-Source-", 1)] = values
	}
	source, _, _ := strings.Cut(b.address("", from.key, nil), "?")
	for query := (url.Values{}); ; {
		var reply struct {
			Done         bool
			RewriteToken string
		}
		err := b.call(ctx, http.MethodPost, source+"/rewriteTo/b/"+b.name+"/o/"+escapeKey(to)+"?"+query.Encode(), header, []byte("{}"), &reply)
		if err != nil || reply.Done {
			return err
		}
		if reply.RewriteToken == "" {
			return errors.New("the server neither finished the copy nor said how to go on")
		}
		query.Set("rewriteToken", reply.RewriteToken)
	}
}

func (b *gsBucket) remove(ctx context.Context, key string) error {
	return b.call(ctx, http.MethodDelete, b.address("", key, nil), nil, nil, nil)
}
