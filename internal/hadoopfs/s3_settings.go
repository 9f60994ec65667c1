package hadoopfs

import (
	"cmp"
	"context"
	"crypto/md5"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/secrets"
)

const (
	s3Prefix = "fs.s3a."

	// maxKnownBuckets bounds the settings kept, since jobs choose the names.
	maxKnownBuckets = 256
)

// s3Settings are one bucket's, and last as long as the Pool so that credentials are fetched once.
type s3Settings struct {
	bucket string
	cfg    *conf.Config // with the bucket's own keys in place of the general ones
	sdk    aws.Config   // with the process's credentials
	region lazy[string]

	// The headers that name a customer's key, and those that say how a new object is kept.
	keyHeaders, createHeaders map[string]string
}

type s3Buckets struct {
	mu    sync.Mutex
	known map[string]*lazy[*s3Settings]
}

func (b *s3Buckets) settings(cfg *conf.Config, bucket string) (*s3Settings, error) {
	b.mu.Lock()
	entry := b.known[bucket]
	if entry == nil {
		if b.known == nil || len(b.known) >= maxKnownBuckets {
			b.known = map[string]*lazy[*s3Settings]{}
		}
		entry = new(lazy[*s3Settings])
		b.known[bucket] = entry
	}
	b.mu.Unlock()
	return entry.get(func() (*s3Settings, error) { return readS3Settings(cfg, bucket) })
}

func readS3Settings(cfg *conf.Config, bucket string) (s *s3Settings, err error) {
	own, prefix := map[string]string{}, conf.S3BucketSetting.For(bucket+".").Name()
	for _, setting := range cfg.Prefixed(prefix) {
		own[s3Prefix+strings.TrimPrefix(setting.Key, prefix)] = setting.Value
	}
	if stores := cmp.Or(own[conf.S3SecretStores.Name()], conf.S3SecretStores.Get(cfg)); stores != "" {
		own[conf.CredentialProviders.Name()] = stores + "," + cfg.Get(conf.CredentialProviders.Name())
	}
	s = &s3Settings{bucket: bucket, cfg: cfg}
	if len(own) > 0 {
		if s.cfg, err = cfg.With(own); err != nil {
			return nil, err
		}
	}
	client, err := s.httpClient()
	if err != nil {
		return nil, err
	}
	if s.sdk, err = config.LoadDefaultConfig(context.Background(), config.WithHTTPClient(client), config.WithLogger(logging.Nop{})); err != nil {
		return nil, err
	}
	if s.sdk.Credentials, err = s.credentials(conf.S3Providers, true); err != nil {
		return nil, err
	}
	return s, s.readEncryption()
}

// secrets reads each key for this bucket, or else in general, from credential providers or the files.
func (s *s3Settings) secrets(keys ...conf.Key[string]) (values []string, _ error) {
	for _, key := range keys {
		value, err := secrets.Password(s.cfg, conf.S3BucketSetting.For(s.bucket+"."+strings.TrimPrefix(key.Name(), s3Prefix)).Name())
		if value == "" && err == nil {
			value, err = secrets.Password(s.cfg, key.Name())
		}
		if err != nil {
			return nil, err
		}
		values = append(values, strings.TrimSpace(value))
	}
	return values, nil
}

func (s *s3Settings) httpClient() (aws.HTTPClient, error) {
	proxy := http.ProxyFromEnvironment
	if host := conf.S3ProxyHost.Get(s.cfg); host != "" {
		login, err := s.secrets(conf.S3ProxyUser, conf.S3ProxyPassword)
		if err != nil {
			return nil, err
		}
		address := &url.URL{Scheme: "http", Host: net.JoinHostPort(host, cmp.Or(conf.S3ProxyPort.Get(s.cfg), "80"))}
		if login[0] != "" {
			address.User = url.UserPassword(login[0], login[1])
		}
		proxy = http.ProxyURL(address)
	}
	return awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
		t.Proxy, t.IdleConnTimeout, t.DisableCompression = proxy, idleHTTP, true
	}), nil
}

// credentials follows a list of Java's providers. All that the SDK has its own way to stand for its usual chain.
func (s *s3Settings) credentials(providers conf.Key[[]string], mayAssume bool) (aws.CredentialsProvider, error) {
	for _, class := range providers.Get(s.cfg) {
		name := strings.NewReplacer("AWS", "", "Aws", "", "Credentials", "", "Credential", "", "Provider", "").Replace(class[strings.LastIndex(class, ".")+1:])
		switch name {
		case "Simple", "Temporary":
			keys, err := s.secrets(conf.S3AccessKey, conf.S3SecretKey, conf.S3SessionToken)
			if err != nil {
				return nil, err
			}
			if keys[0] != "" && keys[1] != "" {
				return credentials.NewStaticCredentialsProvider(keys[0], keys[1], keys[2]), nil
			}
		case "Anonymous":
			return aws.AnonymousCredentials{}, nil
		case "AssumedRole":
			if mayAssume {
				return s.assumeRole()
			}
		case "Default", "DefaultChain", "EnvironmentVariable", "Profile", "IAMInstance", "InstanceProfile", "Container", "EC2ContainerWrapper",
			"WebIdentityToken", "WebIdentityTokenFile":
			return s.sdk.Credentials, nil
		default:
			return nil, providers.Errorf(s.cfg, "%w", unsupported("the Java class "+class+" cannot run"))
		}
	}
	return nil, providers.Errorf(s.cfg, "none of them has credentials; set %s and %s", conf.S3AccessKey.Name(), conf.S3SecretKey.Name())
}

func (s *s3Settings) assumeRole() (_ aws.CredentialsProvider, err error) {
	base := s.sdk
	if base.Credentials, err = s.credentials(conf.S3RoleProviders, false); err != nil {
		return nil, err
	}
	base.Region, base.BaseEndpoint = cmp.Or(conf.S3RoleRegion.Get(s.cfg), base.Region, defaultS3Region), s.endpoint(conf.S3RoleEndpoint)
	return aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(base), conf.S3Role.Get(s.cfg), func(o *stscreds.AssumeRoleOptions) {
		o.RoleSessionName = conf.S3RoleSession.Get(s.cfg)
		if policy := conf.S3RolePolicy.Get(s.cfg); policy != "" {
			o.Policy = &policy
		}
	})), nil
}

// endpoint is nil where the SDK should choose.
func (s *s3Settings) endpoint(key conf.Key[string]) *string {
	address := key.Get(s.cfg)
	switch {
	case address == "" || strings.HasSuffix(address, "s3.amazonaws.com"):
		return nil
	case strings.Contains(address, "://"):
		return &address
	case conf.S3TLS.Get(s.cfg):
		return new("https://" + address)
	}
	return new("http://" + address)
}

func (s *s3Settings) readEncryption() error {
	const header = "X-Amz-Server-Side-Encryption"
	values, err := s.secrets(conf.S3Encryption, conf.S3OldEncryption, conf.S3EncryptionKey, conf.S3OldEncryptionKey)
	if err != nil {
		return err
	}
	s.createHeaders = map[string]string{"X-Amz-Acl": cannedACL(conf.S3ACL.Get(s.cfg))}
	switch method, key := strings.ToUpper(cmp.Or(values[0], values[1])), cmp.Or(values[2], values[3]); method {
	case "":
	case "AES256", "SSE-S3":
		s.createHeaders[header] = "AES256"
	case "SSE-KMS":
		s.createHeaders[header], s.createHeaders[header+"-Aws-Kms-Key-Id"] = "aws:kms", key
	case "DSSE-KMS":
		s.createHeaders[header], s.createHeaders[header+"-Aws-Kms-Key-Id"] = "aws:kms:dsse", key
	case "SSE-C":
		raw, err := base64.StdEncoding.DecodeString(key)
		if err != nil || len(raw) == 0 {
			return conf.S3EncryptionKey.Errorf(s.cfg, "SSE-C needs a key in base64")
		}
		sum := md5.Sum(raw)
		s.keyHeaders = map[string]string{
			header + "-Customer-Algorithm": "AES256", header + "-Customer-Key": key, header + "-Customer-Key-Md5": base64.StdEncoding.EncodeToString(sum[:]),
		}
	default:
		return conf.S3Encryption.Errorf(s.cfg, "%w", unsupported(fmt.Sprintf("%s is not supported; the server-side methods are", method)))
	}
	return nil
}

// cannedACL turns Java's BucketOwnerFullControl or BUCKET_OWNER_FULL_CONTROL into bucket-owner-full-control.
func cannedACL(name string) string {
	var b strings.Builder
	for i, c := range []byte(name) {
		if i > 0 && 'A' <= c && c <= 'Z' && name[i-1] >= 'a' {
			b.WriteByte('-')
		}
		b.WriteByte(c)
	}
	return strings.ToLower(strings.ReplaceAll(b.String(), "_", "-"))
}
