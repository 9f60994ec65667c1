package frameworks

import (
	"regexp"
	"strings"
	"testing"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
	"github.com/bobbin-yarn/bobbin/compat-tests/jobs"
	"github.com/bobbin-yarn/bobbin/compat-tests/stock"
)

// One node runs a service for each way of logging in, and each release's own client classes try them all.
func TestSparkClientsOfEachRelease(t *testing.T) {
	t.Parallel()
	authenticate := harness.Settings{"spark.authenticate": "true"}
	aes := authenticate.With(harness.Settings{"spark.network.crypto.enabled": "true"})
	open, sasl := harness.NewSparkService(t, "open", nil), harness.NewSparkService(t, "sasl", authenticate)
	aes1 := harness.NewSparkService(t, "aes1", aes)
	aes2 := harness.NewSparkService(t, "aes2", aes.With(harness.Settings{
		"spark.network.crypto.authEngineVersion": "2", "spark.network.crypto.saslFallback": "false",
	}))
	c := harness.Start(t, harness.Options{Nodes: 1, HDFS: harness.LocalFS(t), Settings: harness.SparkServices(t, harness.Current(), open, sasl, aes1, aes2)})
	secret := strings.Repeat("0123456789abcdef", 4) // as long as Spark's own
	_, app, dir := jobs.HoldServices(t, c, []byte(secret), open.Name, sasl.Name, aes1.Name, aes2.Name)

	const useAES, onlyAES = ",spark.network.crypto.enabled=true", ",spark.network.crypto.enabled=true,spark.network.crypto.saslFallback=false"
	login := ",secret=" + secret
	tries := []struct {
		since            string // the first release that can
		service          harness.SparkService
		settings, result string
	}{
		{"2.4", open, "", "^ok"},
		{"3.0", open, ",ranges=true", "^ok"},
		{"3.0", open, ",spark.shuffle.useOldFetchProtocol=true", "^ok"},
		{"2.4", sasl, login, "^ok"},
		{"2.4", sasl, login + ",spark.authenticate.enableSaslEncryption=true", "^ok"},
		{"2.4", sasl, login + useAES, "^ok"},
		{"2.4", aes1, login + useAES, "^ok"},
		{"2.4", aes1, login, "^ok"},
		{"3.2", aes1, login + onlyAES, "^ok"},
		{"3.5", aes2, login + onlyAES + ",spark.network.crypto.authEngineVersion=2", "^ok"},
		{"2.4", sasl, "", "spark.authenticate|Expected SaslMessage"},
		{"2.4", sasl, ",secret=wrong", "Mismatched response"},
		{"2.4", sasl, login + ",application=application_1_0001", "not authorized for application application_1_0001"},
		{"3.2", aes1, ",secret=wrong" + onlyAES, "Authentication failed"},
		{"2.4", aes2, login, "saslFallback off|Unknown challenge"},
	}
	versions := []string{stock.SparkVersion}
	if all {
		versions = append(versions, "2.4.8", "3.0.3", "3.3.4", stock.SparkServiceVersion)
	}
	for _, version := range versions {
		t.Run(version, func(t *testing.T) {
			jars, err := stock.FetchSparkNetwork(t.Context(), version)
			harness.Check(t, err)
			program, err := harness.PlainHadoop(t).Compile(t.Context(), "sparkclient", jars+"/*")
			harness.Check(t, err)
			args, wanted := []string{"ShuffleClient", app, dir}, []string{}
			for _, try := range tries {
				if version >= try.since {
					args, wanted = append(args, "port="+try.service.Port+try.settings), append(wanted, try.result)
				}
			}
			// Hadoop's jars come last, for the Guava and SLF4J that older releases leave to their users.
			out := harness.Cmd{
				Args: harness.PlainHadoop(t).Java(append([]string{"-XX:TieredStopAtLevel=1"}, args...)...),
				Env:  []string{"CLASSPATH=" + program + ":" + jars + "/*:" + c.Hadoop.Lib() + "/*"},
			}.Run(t)
			results := regexp.MustCompile(`(?m)^result: (.*)`).FindAllStringSubmatch(out.Stdout, -1)
			if len(results) != len(wanted) {
				t.Fatalf("%d results, want %d:\n%s", len(results), len(wanted), out.Output())
			}
			for i, result := range results {
				if !regexp.MustCompile(wanted[i]).MatchString(result[1]) {
					t.Errorf("%s: got %.500s, want %s", args[3+i], result[1], wanted[i])
				}
			}
		})
	}
}
