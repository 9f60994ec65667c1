package ha

import "github.com/bobbin-yarn/bobbin/conf"

// Vet checks the election's settings.
func Vet(cfg *conf.Config) error {
	switch {
	case !Elected(cfg):
	case !conf.RMClusterID.IsSet(cfg):
		return conf.RMClusterID.Errorf(cfg, "must be set, since it names the election")
	case !conf.RMEmbeddedElector.Get(cfg) && !conf.RMCuratorElector.Get(cfg):
		return conf.RMEmbeddedElector.Errorf(cfg, "must be true while %s is", conf.RMAutoFailover.Name())
	}
	return nil
}
