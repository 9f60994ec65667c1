package hadoopfs

import (
	"bytes"
	"cmp"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go/encoding/httpbinding"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/bobbin-yarn/bobbin/conf"
)

const (
	defaultS3Region = "us-east-1"
	maxS3Copy       = 5 << 30
	abortPatience   = 10 * time.Second
)

// s3Bucket serves s3a: and s3: URLs.
type s3Bucket struct {
	*s3Settings
	login aws.CredentialsProvider
	lent  bool // login is the process's own
}

func (p *Pool) newS3Bucket(name string, who Identity, lent bool) (bucket, error) {
	s, err := p.s3Buckets.settings(p.cfg, name)
	if err != nil {
		return nil, err
	}
	b := &s3Bucket{s3Settings: s, login: s.sdk.Credentials, lent: lent}
	if !lent {
		b.login = aws.AnonymousCredentials{}
	}
	if c := who.Credentials; who.Resource && c != nil && len(c.Secrets[conf.S3AccessKey.Name()]) > 0 {
		secret := func(key conf.Key[string]) string { return string(c.Secrets[key.Name()]) }
		b.login, b.lent = credentials.NewStaticCredentialsProvider(secret(conf.S3AccessKey), secret(conf.S3SecretKey), secret(conf.S3SessionToken)), false
	}
	return b, nil
}

// sdkClient turns the SDK's HTTP client into a transport, and back.
type sdkClient func(*http.Request) (*http.Response, error)

func (f sdkClient) Do(req *http.Request) (*http.Response, error)        { return f(req) }
func (f sdkClient) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

func (b *s3Bucket) clientIn(region string, headers ...map[string]string) *s3.Client {
	return s3.NewFromConfig(b.sdk, func(o *s3.Options) {
		o.Region, o.Credentials, o.UsePathStyle = region, b.login, conf.S3PathStyle.Get(b.cfg)
		o.BaseEndpoint = cmp.Or(b.endpoint(conf.S3Endpoint), o.BaseEndpoint)
		o.HTTPClient = sdkClient(patient{sdkClient(b.sdk.HTTPClient.Do), conf.S3Timeout.Get(b.cfg)}.RoundTrip)
		o.RetryMaxAttempts = max(conf.S3Retries.Get(b.cfg), 0) + 1
		// Many other servers know none of the newer checksums.
		o.RequestChecksumCalculation, o.ResponseChecksumValidation = aws.RequestChecksumCalculationWhenRequired, aws.ResponseChecksumValidationWhenRequired
		if conf.S3FIPS.Get(b.cfg) {
			o.EndpointOptions.UseFIPSEndpoint = aws.FIPSEndpointStateEnabled
		}
		if conf.S3RequesterPays.Get(b.cfg) {
			headers = append(headers, map[string]string{"X-Amz-Request-Payer": "requester"})
		}
		for _, set := range headers {
			for name, value := range set {
				if value != "" {
					o.APIOptions = append(o.APIOptions, smithyhttp.SetHeaderValue(name, value))
				}
			}
		}
	})
}

// client returns one for the bucket's region, whose requests have the given headers.
func (b *s3Bucket) client(ctx context.Context, headers ...map[string]string) *s3.Client {
	guess := cmp.Or(regionOfEndpoint(conf.S3Endpoint.Get(b.cfg)), b.sdk.Region, defaultS3Region)
	region := conf.S3Region.Get(b.cfg)
	if region == "" && b.endpoint(conf.S3Endpoint) == nil {
		region, _ = b.region.get(func() (string, error) { return b.askRegion(ctx, guess) }) // the request itself reports a failure
	}
	return b.clientIn(cmp.Or(region, guess), headers...)
}

// regionOfEndpoint reads a host such as s3.eu-west-1.amazonaws.com or bucket.vpce-1.s3.eu-west-1.vpce.amazonaws.com.
func regionOfEndpoint(endpoint string) string {
	host, _, onAWS := strings.Cut(endpoint, ".amazonaws.com")
	host = strings.TrimSuffix(host, ".vpce")
	region := strings.TrimPrefix(host[strings.LastIndexAny(host, "./")+1:], "s3-")
	if !onAWS || strings.Count(region, "-") < 2 {
		return ""
	}
	return region
}

// askRegion works without any right to the bucket: a refusal names the region too.
func (b *s3Bucket) askRegion(ctx context.Context, guess string) (string, error) {
	out, err := b.clientIn(guess).HeadBucket(ctx, &s3.HeadBucketInput{Bucket: &b.bucket})
	if err == nil {
		return aws.ToString(out.BucketRegion), nil
	}
	if refused, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && refused.Response.Response != nil {
		if region := refused.Response.Header.Get("X-Amz-Bucket-Region"); region != "" {
			return region, nil
		}
	}
	return "", err
}

func (b *s3Bucket) explain(err error) error {
	if refused, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && refused.Response.Response != nil {
		err = withStatus(refused.HTTPStatusCode(), err)
	}
	if !b.lent {
		return explainUnlent(err)
	}
	return err
}

func (b *s3Bucket) head(ctx context.Context, key string) (object, error) {
	out, err := b.client(ctx, b.keyHeaders).HeadObject(ctx, &s3.HeadObjectInput{Bucket: &b.bucket, Key: &key})
	if err != nil {
		return object{}, b.explain(err)
	}
	return object{key: key, version: aws.ToString(out.ETag), size: aws.ToInt64(out.ContentLength), modified: aws.ToTime(out.LastModified)}, nil
}

func (b *s3Bucket) list(ctx context.Context, q listing) (page []object, next string, _ error) {
	in := &s3.ListObjectsV2Input{Bucket: &b.bucket, Prefix: &q.prefix, MaxKeys: &q.limit}
	if q.from != "" {
		in.ContinuationToken = &q.from
	}
	if q.delimiter != "" {
		in.Delimiter = &q.delimiter
	}
	out, err := b.client(ctx).ListObjectsV2(ctx, in)
	if err != nil {
		return nil, "", b.explain(err)
	}
	for _, o := range out.Contents {
		page = append(page, object{key: aws.ToString(o.Key), version: aws.ToString(o.ETag), size: aws.ToInt64(o.Size), modified: aws.ToTime(o.LastModified)})
	}
	for _, p := range out.CommonPrefixes {
		page = append(page, object{key: aws.ToString(p.Prefix)})
	}
	return page, aws.ToString(out.NextContinuationToken), nil
}

func (b *s3Bucket) get(ctx context.Context, o object, offset int64) (io.ReadCloser, error) {
	in := &s3.GetObjectInput{Bucket: &b.bucket, Key: &o.key}
	if o.version != "" {
		in.IfMatch = &o.version
	}
	if offset > 0 {
		in.Range = new(fmt.Sprintf("bytes=%d-", offset))
	}
	out, err := b.client(ctx, b.keyHeaders).GetObject(ctx, in)
	if err != nil {
		return nil, b.explain(err)
	}
	return bodyFrom(offset, aws.ToString(out.ContentRange), out.Body)
}

func contentMD5(part []byte) *string {
	sum := md5.Sum(part)
	return new(base64.StdEncoding.EncodeToString(sum[:]))
}

func (b *s3Bucket) put(ctx context.Context, key string, content *parts) error {
	part, last, err := content.next()
	if err != nil {
		return err
	}
	create := b.client(ctx, b.keyHeaders, b.createHeaders)
	if last {
		_, err = create.PutObject(ctx, &s3.PutObjectInput{Bucket: &b.bucket, Key: &key, Body: bytes.NewReader(part), ContentMD5: contentMD5(part)})
		return b.explain(err)
	}
	begun, err := create.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{Bucket: &b.bucket, Key: &key})
	if err != nil {
		return b.explain(err)
	}
	if err = b.putParts(ctx, key, begun.UploadId, part, content); err != nil { // the parts would be paid for until they are dropped
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortPatience)
		defer cancel()
		_, _ = b.client(ctx).AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: &b.bucket, Key: &key, UploadId: begun.UploadId})
	}
	return b.explain(err)
}

func (b *s3Bucket) putParts(ctx context.Context, key string, id *string, part []byte, rest *parts) error {
	client, sent := b.client(ctx, b.keyHeaders), new(types.CompletedMultipartUpload)
	for len(part) > 0 {
		number := new(int32(len(sent.Parts) + 1))
		out, err := client.UploadPart(ctx, &s3.UploadPartInput{
			Bucket: &b.bucket, Key: &key, UploadId: id, PartNumber: number, Body: bytes.NewReader(part), ContentMD5: contentMD5(part),
		})
		if err != nil {
			return err
		}
		sent.Parts = append(sent.Parts, types.CompletedPart{PartNumber: number, ETag: out.ETag})
		if part, _, err = rest.next(); err != nil {
			return err
		}
	}
	_, err := client.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{Bucket: &b.bucket, Key: &key, UploadId: id, MultipartUpload: sent})
	return err
}

func (b *s3Bucket) copy(ctx context.Context, from object, to string) error {
	switch {
	case from.size == 0: // not every server copies a folder's marker
		return b.put(ctx, to, &parts{from: bytes.NewReader(nil)})
	case from.size > maxS3Copy:
		content, err := b.get(ctx, from, 0)
		if err != nil {
			return err
		}
		defer content.Close()
		return b.put(ctx, to, &parts{from: content})
	}
	sourceKey := map[string]string{}
	for name, value := range b.keyHeaders {
		sourceKey[strings.Replace(name, "X-Amz-", "X-Amz-Copy-Source-", 1)] = value
	}
	source := httpbinding.EscapePath(b.bucket+"/"+from.key, false)
	_, err := b.client(ctx, b.keyHeaders, b.createHeaders, sourceKey).CopyObject(ctx, &s3.CopyObjectInput{Bucket: &b.bucket, Key: &to, CopySource: &source})
	return b.explain(err)
}

func (b *s3Bucket) remove(ctx context.Context, key string) error {
	_, err := b.client(ctx).DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.bucket, Key: &key})
	return b.explain(err)
}
