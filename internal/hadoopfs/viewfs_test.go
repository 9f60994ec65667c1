package hadoopfs

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"
)

func mounts(entries map[string]string) map[string]string {
	settings := map[string]string{"fs.defaultFS": "viewfs://c"}
	for entry, target := range entries {
		settings["fs.viewfs.mounttable.c."+entry] = target
	}
	return settings
}

func TestMountTableResolves(t *testing.T) {
	settings := mounts(map[string]string{
		"link./user": "hdfs://a/home", "link./user/big": "s3a://b", "link./x.y/z": "hdfs://c/z", "linkFallback": "hdfs://rest/", "homedir": "/user",
		`linkRegex.^/p/(?<name>\w+)`: "hdfs://p/${name}", `linkRegex.replaceresolveddstpath:_:-#.^/q/(\w+)`: "hdfs://q/$1",
		"linkNfly.minReplication=2./both": "hdfs://a/x,hdfs://b/x",
	})
	settings["fs.viewfs.mounttable.default.linkMergeSlash"] = "hdfs://all/root"
	settings["fs.hdfs.impl"], settings["fs.viewfs.mounttable.ns.link./a"] = "org.apache.hadoop.fs.viewfs.ViewFileSystemOverloadScheme", "hdfs://ns/b"
	pool := newPool(t, settings)
	for from, want := range map[string]string{
		"/user": "hdfs://a/home", "/user/ann/f": "hdfs://a/home/ann/f", "/user/big/f": "s3a://b/f", "/users": "hdfs://rest/users", "/x.y/z/f": "hdfs://c/z/f",
		"/p/one/f": "hdfs://p/one/f", "/q/a_b/c_d": "hdfs://q/a-b/c_d", "/both/f": "viewfs://c/both/f", "viewfs://default/f": "hdfs://all/root/f",
		"hdfs://ns:8020/a/f": "hdfs://ns/b/f", "hdfs://other/f": "hdfs://other/f",
	} {
		if got := pool.Resolve(ParseLocation(from)).String(); got != want {
			t.Errorf("%s leads to %s, want %s", from, got, want)
		}
	}
	for url, want := range map[string]string{"/both/f": "linkNfly", "viewfs://none/f": "is empty", "http://host/logs": "only be read"} {
		if err := pool.CheckWritable(ParseLocation(url)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", url, err, want)
		}
	}
}

func TestMountTablesOwnFolders(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(dir+"/f", nil, 0o644); err != nil {
		t.Fatal(err)
	}
	pool := newPool(t, mounts(map[string]string{"link./top/disk": "file://" + dir, "link./top/inner/disk": "file://" + dir}))
	files := defaultFS(t, pool, Identity{})
	if infos, err := files.List(t.Context(), "/top"); err != nil || len(infos) != 2 || infos[0].Name != "disk" || infos[1].Mode != fs.ModeDir|0o555 {
		t.Errorf("List = %v, %v", infos, err)
	}
	if _, err := files.Stat(t.Context(), "/elsewhere"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("an unmounted path gives %v", err)
	}
	if err := files.RemoveAll(t.Context(), "/top/disk"); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("removing a mount point gives %v", err)
	}
	for _, who := range []Identity{{User: "ann", RemoteOnly: true}, {Resource: true}} {
		if _, err := defaultFS(t, pool, who).Open(t.Context(), "/top/disk/f"); !errors.Is(err, fs.ErrPermission) {
			t.Errorf("%+v reads the node's disk: %v", who, err)
		}
	}
}

func FuzzMountTable(f *testing.F) {
	f.Add("link./a", "hdfs://n/b", "/a/c")
	f.Add("linkRegex.replaceresolveddstpath:a:b#.^/(a)", "hdfs://n/$1", "/a/c")
	f.Fuzz(func(t *testing.T, entry, target, name string) {
		table := &mountTable{links: map[string]link{}}
		if table.add(entry, target) == nil {
			v := &viewFS{pool: new(Pool), table: table}
			if l, err := v.target(name); err == nil && l.Path == "" {
				t.Errorf("%q leads to %v", name, l)
			}
		}
	})
}
