package conf

import "time"

// SharedObjects are the URLs under which any job's resources may be read with the node's credentials.
var SharedObjects = List("bobbin.resources.shared-object-folders", "")

// S3 and its likes. Each key can be set for one bucket, as fs.s3a.bucket.NAME.endpoint is.
var (
	S3BucketSetting = String("fs.s3a.bucket.*", "")

	S3Endpoint      = String("fs.s3a.endpoint", "")
	S3Region        = String("fs.s3a.endpoint.region", "")
	S3FIPS          = Bool("fs.s3a.endpoint.fips", false)
	S3PathStyle     = Bool("fs.s3a.path.style.access", false)
	S3TLS           = Bool("fs.s3a.connection.ssl.enabled", true)
	S3Timeout       = Duration("fs.s3a.connection.timeout", 200*time.Second, time.Millisecond)
	S3Retries       = Int("fs.s3a.attempts.maximum", 5)
	S3RequesterPays = Bool("fs.s3a.requester.pays.enabled", false)
	S3ACL           = String("fs.s3a.acl.default", "")
	S3ProxyHost     = String("fs.s3a.proxy.host", "")
	S3ProxyPort     = String("fs.s3a.proxy.port", "")
	S3ProxyUser     = String("fs.s3a.proxy.username", "")
	S3ProxyPassword = String("fs.s3a.proxy.password", "")

	S3AccessKey    = String("fs.s3a.access.key", "")
	S3SecretKey    = String("fs.s3a.secret.key", "")
	S3SessionToken = String("fs.s3a.session.token", "")
	S3SecretStores = String("fs.s3a.security.credential.provider.path", "")
	S3Providers    = List("fs.s3a.aws.credentials.provider", `org.apache.hadoop.fs.s3a.TemporaryAWSCredentialsProvider,
		org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider, software.amazon.awssdk.auth.credentials.EnvironmentVariableCredentialsProvider,
		org.apache.hadoop.fs.s3a.auth.IAMInstanceCredentialsProvider`)
	S3Role          = String("fs.s3a.assumed.role.arn", "")
	S3RoleProviders = List("fs.s3a.assumed.role.credentials.provider", "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider")
	S3RoleSession   = String("fs.s3a.assumed.role.session.name", "")
	S3RolePolicy    = String("fs.s3a.assumed.role.policy", "")
	S3RoleEndpoint  = String("fs.s3a.assumed.role.sts.endpoint", "")
	S3RoleRegion    = String("fs.s3a.assumed.role.sts.endpoint.region", "")

	S3Encryption       = String("fs.s3a.encryption.algorithm", "")
	S3EncryptionKey    = String("fs.s3a.encryption.key", "")
	S3OldEncryption    = String("fs.s3a.server-side-encryption-algorithm", "")
	S3OldEncryptionKey = String("fs.s3a.server-side-encryption.key", "")
)

// Google Cloud Storage. The keys of the login may also start with google.cloud in place of fs.gs.
var (
	GSRoot        = String("fs.gs.storage.root.url", "https://storage.googleapis.com/")
	GSServicePath = String("fs.gs.storage.service.path", "storage/v1/")
	GSPermissions = String("fs.gs.reported.permissions", "700")
	GSRetries     = Int("fs.gs.http.max.retry", 10)

	GSEncryptionKey     = String("fs.gs.encryption.key", "")
	GSEncryptionKeyHash = String("fs.gs.encryption.key.hash", "")

	GSAuthType       = String("fs.gs.auth.type", "")
	GSNoAuth         = String("fs.gs.auth.null.enable", "")
	GSKeyFile        = String("fs.gs.auth.service.account.json.keyfile", "")
	GSFederationFile = String("fs.gs.auth.workload.identity.federation.credential.config.file", "")
	GSClientID       = String("fs.gs.auth.client.id", "")
	GSClientSecret   = String("fs.gs.auth.client.secret", "")
	GSRefreshToken   = String("fs.gs.auth.refresh.token", "")
)
