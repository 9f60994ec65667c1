package hadoopfs

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
)

func TestS3FindsTheRegionAndResumes(t *testing.T) {
	var gets atomic.Int32
	var changes atomic.Bool
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_ENDPOINT_URL_S3", serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !strings.Contains(r.Header.Get("Authorization"), "/eu-north-1/s3/"):
			w.Header().Set("X-Amz-Bucket-Region", "eu-north-1")
			w.WriteHeader(http.StatusMovedPermanently)
		case changes.Load() && gets.Add(1) > 2:
			serveInPieces(w, r, "other")
		default:
			serveInPieces(w, r, "v")
		}
	}))
	keys := map[string]string{"fs.s3a.access.key": "a", "fs.s3a.secret.key": "s"}
	if got, err := fetch(t, "s3a://bucket/f", keys); err != nil || !bytes.Equal(got, content) {
		t.Errorf("got %d bytes (%v)", len(got), err)
	}
	changes.Store(true)
	if _, err := fetch(t, "s3a://bucket/f", keys); !errors.Is(err, errChanged) {
		t.Errorf("an object that is replaced midway gives %v", err)
	}
}

func TestS3AssumesARoleAndAsksForEncryption(t *testing.T) {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	puts := make(chan http.Header, 1)
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.Method {
		case http.MethodPost:
			fmt.Fprintf(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>%s</AccessKeyId><SecretAccessKey>s</SecretAccessKey>
				<SessionToken>t</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`, r.FormValue("RoleArn"))
		case http.MethodPut:
			puts <- r.Header
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	})
	files := defaultFS(t, newPool(t, map[string]string{
		"fs.defaultFS": "s3a://b", "fs.s3a.endpoint": url, "fs.s3a.assumed.role.sts.endpoint": url, "fs.s3a.access.key": "a", "fs.s3a.secret.key": "s",
		"fs.s3a.aws.credentials.provider": "org.apache.hadoop.fs.s3a.auth.AssumedRoleCredentialProvider", "fs.s3a.assumed.role.arn": "the-role",
		"fs.s3a.bucket.b.encryption.algorithm": "SSE-KMS", "fs.s3a.encryption.key": "the-key", "fs.s3a.acl.default": "BucketOwnerFullControl",
	}), Identity{})
	w, err := files.Create(t.Context(), "/f", 0o600)
	if err == nil {
		err = w.Close()
	}
	if err != nil {
		t.Fatal(err)
	}
	header := fmt.Sprint(<-puts)
	for _, want := range []string{"Credential=the-role/", "Encryption:[aws:kms]", "Key-Id:[the-key]", "Acl:[bucket-owner-full-control]"} {
		if !strings.Contains(header, want) {
			t.Errorf("%s is not in %s", want, header)
		}
	}
}

func TestObjectStoreSettingsThatCannotBeHonoured(t *testing.T) {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	for key, value := range map[string]string{
		"fs.s3a.encryption.algorithm": "CSE-KMS", "fs.s3a.aws.credentials.provider": "com.example.Vault",
		"fs.gs.auth.type": "ACCESS_TOKEN_PROVIDER", "google.cloud.auth.impersonation.service.account.for.user.ann": "ann@example",
	} {
		l := ParseLocation("gs://b/logs")
		if strings.HasPrefix(key, "fs.s3a") {
			l.Scheme = "s3a"
		}
		if err := newPool(t, map[string]string{key: value}).CheckWritable(l); !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), key) {
			t.Errorf("%s gives %v", key, err)
		}
	}
	for endpoint, want := range map[string]string{
		"s3.eu-west-1.amazonaws.com": "eu-west-1", "https://s3-us-gov-west-1.amazonaws.com": "us-gov-west-1", "s3.amazonaws.com": "", "minio.a-b-c:9000": "",
		"bucket.vpce-1a-2b.s3.us-east-2.vpce.amazonaws.com": "us-east-2", "s3.cn-north-1.amazonaws.com.cn": "cn-north-1",
	} {
		if got := regionOfEndpoint(endpoint); got != want {
			t.Errorf("%s is in %q, want %q", endpoint, got, want)
		}
	}
}

func TestGSLogsInWithAKeyFileAndResumes(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/token" && r.FormValue("assertion") != "":
			fmt.Fprint(w, `{"access_token": "granted", "expires_in": 3600}`)
		case r.Header.Get("Authorization") != "Bearer granted":
			http.Error(w, `{"error": {"message": "Anonymous caller"}}`, http.StatusUnauthorized)
		case r.FormValue("generation") == "7":
			serveInPieces(w, r, "v")
		default:
			fmt.Fprintf(w, `{"name": "f", "size": "%d", "generation": "7"}`, len(content))
		}
	})
	key, _ := rsa.GenerateKey(rand.Reader, 1024)
	account, _ := json.Marshal(map[string]string{
		"type": "service_account", "client_email": "node@example", "token_uri": url + "/token",
		"private_key": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
	})
	file := t.TempDir() + "/key.json"
	if err := os.WriteFile(file, account, 0o600); err != nil {
		t.Fatal(err)
	}
	settings := map[string]string{"fs.gs.storage.root.url": url, "google.cloud.auth.service.account.json.keyfile": file}
	if got, err := fetch(t, "gs://b/f", settings); err != nil || !bytes.Equal(got, content) {
		t.Errorf("got %d bytes (%v)", len(got), err)
	}
	settings["fs.defaultFS"], settings["hadoop.security.authentication"] = "gs://b", "kerberos"
	_, err := defaultFS(t, newPool(t, settings), Identity{Resource: true}).Stat(t.Context(), "/f")
	if !errors.Is(err, fs.ErrPermission) || !strings.Contains(err.Error(), "Anonymous caller") {
		t.Errorf("a job's resource on a secure cluster gives %v", err)
	}
}
