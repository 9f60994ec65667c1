package auth

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/auth/internal/directory"
)

// A groupSource finds a user's groups, within a time of its own. It may return some along with an error.
type groupSource func(user string) ([]string, error)

// newGroupSource returns what stands for one of stock's classes. For a class that was waived, that is the system.
func newGroupSource(cfg *conf.Config, class string) (groupSource, error) {
	switch class {
	case conf.NoGroups:
		return func(string) ([]string, error) { return nil, nil }, nil
	case conf.CompositeGroups:
		return newComposite(cfg)
	case conf.LDAPGroups, conf.LDAPCasedGroups:
		d, err := directory.New(cfg, class == conf.LDAPCasedGroups)
		return d.Groups, err
	}
	timeout := cmp.Or(conf.GroupsTimeout.Get(cfg), lookupTimeout)
	return func(user string) ([]string, error) {
		ctx, cancel := context.WithTimeout(context.Background(), timeout)
		defer cancel()
		return systemGroups(ctx, user)
	}, nil
}

func newComposite(cfg *conf.Config) (groupSource, error) {
	var sources []groupSource
	for _, name := range conf.GroupProviders.Get(cfg) {
		key, own := conf.GroupProvider.For(name), map[string]string{}
		if !key.IsSet(cfg) || key.Get(cfg) == conf.CompositeGroups {
			return nil, key.Errorf(cfg, "must name the class of a provider that %s lists", conf.GroupProviders.Name())
		}
		for _, s := range cfg.Prefixed(key.Name() + ".") {
			own[conf.GroupMapping.Name()+strings.TrimPrefix(s.Key, key.Name())] = s.Value
		}
		cfg, err := cfg.With(own)
		if err != nil {
			return nil, err
		}
		source, err := newGroupSource(cfg, key.Get(cfg))
		if err != nil {
			return nil, key.Errorf(cfg, "%w", err)
		}
		sources = append(sources, source)
	}
	combined := conf.GroupProvidersCombine.Get(cfg)
	return func(user string) (all []string, failures error) {
		for _, source := range sources {
			groups, err := source(user)
			failures = errors.Join(failures, err)
			for _, group := range groups {
				if !slices.Contains(all, group) {
					all = append(all, group)
				}
			}
			if len(all) > 0 && !combined {
				break
			}
		}
		return all, failures
	}, nil
}
