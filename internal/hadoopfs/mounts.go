package hadoopfs

import (
	"cmp"
	"fmt"
	"net"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bobbin-yarn/bobbin/conf"
)

// mountTable maps the paths of a viewfs: URL to other file systems.
type mountTable struct {
	links    map[string]link // by path
	patterns []patternLink
	fallback *Location // for the paths that no link covers
}

type link struct {
	target Location
	err    error // if the link is of a kind that we cannot follow
}

// patternLink mounts whatever a path's start matches on a target that may quote the match.
type patternLink struct {
	source       *regexp.Regexp
	target       string
	replacements []replacement // in the target, once it is filled in
}

type replacement struct {
	old *regexp.Regexp
	new string
}

// isView reports whether a mount table serves l. One may stand in for any scheme.
func (p *Pool) isView(l Location) bool {
	return l.Scheme == "viewfs" || strings.HasSuffix(conf.FileSystemClass.For(l.Scheme).Get(p.cfg), ".ViewFileSystemOverloadScheme")
}

func (p *Pool) readMountTable(l Location) (*mountTable, error) {
	if key := conf.MountTableEntry.For("path"); key.IsSet(p.cfg) && l.Scheme != "viewfs" { // viewfs: itself never reads it
		return nil, key.Errorf(p.cfg, "%w", unsupported("a mount table must be in the configuration files"))
	}
	name := cmp.Or(l.Authority, conf.DefaultMountTable.Get(p.cfg))
	if host, _, err := net.SplitHostPort(name); err == nil && l.Scheme != "viewfs" {
		name = host
	}
	t := &mountTable{links: map[string]link{}}
	prefix := conf.MountTableEntry.For(name + ".").Name()
	entries := p.cfg.Prefixed(prefix)
	entries = slices.DeleteFunc(entries, func(s conf.Setting) bool { return s.Key == conf.DefaultMountTable.Name() })
	for _, entry := range entries {
		if err := t.add(strings.TrimPrefix(entry.Key, prefix), strings.TrimSpace(entry.Value)); err != nil {
			return nil, entry.Errorf("%w", err)
		}
	}
	switch {
	case len(entries) > 0:
	case l.Scheme == "viewfs":
		return nil, fmt.Errorf("the mount table %s is empty: no key starts with %s", name, prefix)
	default:
		t.fallback = &Location{Scheme: l.Scheme, Authority: l.Authority, Path: "/"}
	}
	return t, nil
}

func (t *mountTable) add(entry, value string) error {
	kind, source, _ := strings.Cut(entry, ".")
	target := ParseLocation(value)
	target.Path = path.Join("/", target.Path)
	switch kind {
	case "homedir":
	case "link":
		t.links[path.Join("/", source)] = link{target: target}
	case "linkFallback", "linkMergeSlash":
		t.fallback = &target
	case "linkMerge", "linkNfly":
		source = source[max(strings.Index(source, "/"), 0):] // after any settings
		t.links[path.Join("/", source)] = link{err: unsupported(source + " is mounted by " + kind + ", which is not supported")}
	case "linkRegex":
		return t.addPattern(source, value)
	default:
		return fmt.Errorf("%s is no kind of link", kind)
	}
	return nil
}

func (t *mountTable) addPattern(source, target string) (err error) {
	l := patternLink{target: target}
	if settings, rest, ok := strings.Cut(source, "#."); ok {
		source = rest
		for setting := range strings.SplitSeq(settings, ";") {
			parts := strings.Split(setting, ":")
			if len(parts) != 3 || parts[0] != "replaceresolveddstpath" {
				return fmt.Errorf("%q is not replaceresolveddstpath:PATTERN:TEXT", setting)
			}
			old, err := regexp.Compile(parts[1])
			if err != nil {
				return err
			}
			l.replacements = append(l.replacements, replacement{old, parts[2]})
		}
	}
	if l.source, err = regexp.Compile(source); err == nil {
		t.patterns = append(t.patterns, l)
	}
	return err
}

// resolve returns where a clean path leads, if anywhere. Patterns come first, and then the deepest link.
func (t *mountTable) resolve(name string) (target Location, found bool, _ error) {
	for _, l := range t.patterns {
		if match := l.source.FindStringSubmatchIndex(name); match != nil {
			filled := string(l.source.ExpandString(nil, l.target, name, match))
			for _, r := range l.replacements {
				filled = r.old.ReplaceAllString(filled, r.new)
			}
			return ParseLocation(filled).Join("/" + name[match[1]:]), true, nil
		}
	}
	for dir := name; dir != "/"; dir = path.Dir(dir) {
		if l, ok := t.links[dir]; ok {
			return l.target.Join(name[len(dir):]), true, l.err
		}
	}
	if t.fallback != nil {
		return t.fallback.Join(name), true, nil
	}
	return Location{}, false, nil
}

// below returns the names in a folder that are links, or lead to some.
func (t *mountTable) below(dir string) map[string]bool {
	names := map[string]bool{}
	for source := range t.links {
		if rest, ok := strings.CutPrefix(source, strings.TrimSuffix(dir, "/")+"/"); ok {
			name, _, _ := strings.Cut(rest, "/")
			names[name] = true
		}
	}
	return names
}
