package resource

import "github.com/bobbin-yarn/bobbin/conf"

// TypesFromConfig returns the types that yarn.resource-types lists.
func TypesFromConfig(cfg *conf.Config) (Types, error) {
	var custom []Type
	for _, name := range conf.ResourceTypes.Get(cfg) {
		custom = append(custom, Type{Name: name, Units: conf.ResourceTypeUnits.For(name).Get(cfg)})
	}
	types, err := NewTypes(custom...)
	if err != nil {
		return Types{}, conf.ResourceTypes.Errorf(cfg, "%w", err)
	}
	return types, nil
}
