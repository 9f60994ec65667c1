package conf_test

import (
	"slices"
	"testing"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/conf/conftest"
)

func TestHadoop2GetsTheVariablesOfItsClassPaths(t *testing.T) {
	for version, want := range map[string][]string{
		"2.10.2": {"JAVA_HOME", "HADOOP_CONF_DIR", "HADOOP_MAPRED_HOME"},
		"3.1.4":  {"JAVA_HOME", "HADOOP_CONF_DIR"},
		"tests":  {"JAVA_HOME", "HADOOP_CONF_DIR"},
	} {
		t.Setenv("HADOOP_YARN_HOME", folder(t, map[string]string{"hadoop-yarn-common-" + version + ".jar": ""}))
		dir := conftest.Dir(t, map[string]string{conf.NMEnvWhitelist.Name(): "JAVA_HOME,HADOOP_CONF_DIR"})
		cfg, err := conf.Load(t.Context(), dir, conf.NodeManager)
		if err != nil {
			t.Fatal(err)
		}
		if got := cfg.ContainerVariables(); !slices.Equal(got, want) {
			t.Errorf("%s: %q, want %q", version, got, want)
		}
	}
}
