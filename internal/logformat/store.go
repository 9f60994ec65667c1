package logformat

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/hadoopfs"
	"github.com/bobbin-yarn/bobbin/internal/logformat/internal/tfile"
)

const tfileClass = "org.apache.hadoop.yarn.logaggregation.filecontroller.tfile.LogAggregationTFileController"

// Store is a cluster's aggregated logs.
type Store struct {
	// Notices tell a NodeManager which settings cannot be followed to the letter.
	Notices []string

	pool         *hadoopfs.Pool
	formats      []format // the first is written
	layout       layout
	readLayouts  []layout
	compression  tfile.Compression
	filesPerApp  int
	rollOverSize int64
}

// NewStore reads the folders and formats from cfg. It makes no connection.
func NewStore(cfg *conf.Config, pool *hadoopfs.Pool) (*Store, error) {
	s := &Store{
		pool:         pool,
		layout:       layoutFor(cfg),
		readLayouts:  []layout{plain, named, bucketed},
		compression:  tfile.Compression(conf.LogCompression.Get(cfg)),
		filesPerApp:  conf.LogFilesPerApp.Get(cfg),
		rollOverSize: int64(conf.LogRollOverGB.Get(cfg)) << 30,
	}
	if !conf.LogReadOlder.Get(cfg) {
		s.readLayouts = []layout{s.layout}
	}
	if s.filesPerApp <= 0 {
		s.filesPerApp = 30 // as in stock
	}
	if s.compression == "lzo" {
		s.compression = tfile.Zlib
		s.Notices = append(s.Notices, conf.LogCompression.Name()+": lzo is not supported, so logs are written with gz, which every reader takes")
	}
	for _, name := range conf.LogFormats.Get(cfg) {
		if err := s.addFormat(cfg, name); err != nil {
			return nil, err
		}
	}
	if len(s.formats) == 0 {
		return nil, conf.LogFormats.Errorf(cfg, "none of the formats is TFile or IFile")
	}
	return s, nil
}

func (s *Store) addFormat(cfg *conf.Config, name string) error {
	classKey := conf.LogFormatClass.For(name)
	class := classKey.Get(cfg)
	switch {
	case class == "" && name == "TFile":
	case class == "":
		return conf.LogFormats.Errorf(cfg, "the format %s needs %s", name, classKey.Name())
	case class != tfileClass && class != ifileClass:
		s.Notices = append(s.Notices, fmt.Sprintf("%s: %s is Java code, so the format %s is passed over", classKey.Name(), class, name))
		return nil
	}
	rootKey := conf.LogFormatRoot.For(name)
	if !rootKey.IsSet(cfg) {
		rootKey = conf.LogRoot
	}
	root, err := s.pool.Qualify(rootKey.Get(cfg))
	if err != nil {
		return rootKey.Errorf(cfg, "%w", err)
	}
	own, common := conf.LogFormatSuffix.For(name).Get(cfg), conf.LogSuffix.Get(cfg)
	f := format{indexed: class == ifileClass, root: root, suffix: cmp.Or(own, common+"-"+strings.ToLower(name)), plainSuffix: common}
	if f.indexed {
		f.plainSuffix = cmp.Or(own, common+"-ifile")
	}
	s.formats = append(s.formats, f)
	return nil
}

// Viewer returns whom a daemon reads logs as, for a user whom it has checked itself. Under Kerberos
// that is its own user, who reads them through their group, as Hadoop's history server does.
func (s *Store) Viewer(user string) hadoopfs.Identity {
	if s.pool.Secure() {
		return hadoopfs.Identity{}
	}
	return hadoopfs.Identity{User: user}
}

// Root is the folder below which logs are written.
func (s *Store) Root() hadoopfs.Location { return s.formats[0].root }
