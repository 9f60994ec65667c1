package hadoopfs

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"sync/atomic"
	"time"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/hadoopfs/internal/hdfspb"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

const defaultNameNodePort = "8020"

// hdfsFS serves hdfs: URLs.
type hdfsFS struct {
	pool    *Pool
	root    Location
	service service
	who     Identity
	picked  atomic.Pointer[pb.Token]
}

func (p *Pool) newHDFS(l Location, who Identity) (*hdfsFS, error) {
	s, err := p.nameService(l, conf.HDFSNameNodeAddress, defaultNameNodePort)
	return &hdfsFS{pool: p, root: Location{Scheme: l.Scheme, Authority: s.name}, service: s, who: who}, err
}

func (h *hdfsFS) status(ctx context.Context, name string) (*hdfspb.FileStatus, error) {
	var resp hdfspb.StatusResponse
	err := h.call(ctx, "getFileInfo", &hdfspb.NameRequest{Name: &name}, &resp)
	if err == nil && resp.Status == nil {
		err = fs.ErrNotExist
	}
	return resp.GetStatus(), err
}

func statusInfo(name string, s *hdfspb.FileStatus) FileInfo {
	mode := modeOf(s.GetPermission().GetPerm(), s.GetType() == hdfspb.FileStatus_DIR)
	return FileInfo{Name: name, Size: s.GetLength(), ModTime: time.UnixMilli(s.GetModificationTime()), Mode: mode}
}

const stickyBit = 0o1000

func modeOf(bits uint32, dir bool) fs.FileMode {
	mode := fs.FileMode(bits).Perm()
	if bits&stickyBit != 0 {
		mode |= fs.ModeSticky
	}
	if dir {
		mode |= fs.ModeDir
	}
	return mode
}

func bitsOf(mode fs.FileMode) uint32 {
	if mode&fs.ModeSticky != 0 {
		return uint32(mode.Perm()) | stickyBit
	}
	return uint32(mode.Perm())
}

func permission(mode fs.FileMode) *hdfspb.Permission {
	return &hdfspb.Permission{Perm: new(bitsOf(mode))}
}

func (h *hdfsFS) Stat(ctx context.Context, name string) (FileInfo, error) {
	status, err := h.status(ctx, name)
	if err != nil {
		return FileInfo{}, h.root.describe(ctx, "stat", name, err)
	}
	return statusInfo(path.Base(name), status), nil
}

func (h *hdfsFS) List(ctx context.Context, name string) ([]FileInfo, error) {
	infos, err := h.list(ctx, name)
	return infos, h.root.describe(ctx, "list", name, err)
}

func (h *hdfsFS) list(ctx context.Context, name string) (infos []FileInfo, _ error) {
	req := &hdfspb.ListingRequest{Path: &name, StartAfter: []byte{}, NeedLocation: new(false)}
	for {
		var resp hdfspb.ListingResponse
		if err := h.call(ctx, "getListing", req, &resp); err != nil {
			return nil, err
		}
		if resp.Page == nil {
			return nil, fs.ErrNotExist
		}
		for _, entry := range resp.GetPage().GetEntries() {
			info, err := childInfo(statusInfo(string(entry.GetPath()), entry))
			if err != nil {
				return nil, err
			}
			infos, req.StartAfter = append(infos, info), entry.GetPath()
		}
		if resp.GetPage().GetRemaining() == 0 || len(resp.GetPage().GetEntries()) == 0 {
			return infos, nil
		}
	}
}

// childInfo checks an entry of a listing. A file lists itself, with no name.
func childInfo(info FileInfo) (FileInfo, error) {
	switch name := info.Name; {
	case name == "":
		return info, errNotDir
	case name != path.Base(name) || name == "." || name == ".." || name == "/":
		return info, fmt.Errorf("it holds the name %q, which no file can have", name)
	}
	return info, nil
}

func (h *hdfsFS) MkdirAll(ctx context.Context, name string, mode fs.FileMode) error {
	req := &hdfspb.MkdirsRequest{Path: &name, Permission: permission(mode), CreateParent: new(true)}
	return h.root.describe(ctx, "mkdir", name, h.call(ctx, "mkdirs", req, new(hdfspb.Empty)))
}

func (h *hdfsFS) Chmod(ctx context.Context, name string, mode fs.FileMode) error {
	req := &hdfspb.SetPermissionRequest{Path: &name, Permission: permission(mode)}
	return h.root.describe(ctx, "chmod", name, h.call(ctx, "setPermission", req, new(hdfspb.Empty)))
}

func (h *hdfsFS) Chgrp(ctx context.Context, name, group string) error {
	req := &hdfspb.SetOwnerRequest{Path: &name, Group: &group}
	return h.root.describe(ctx, "chgrp", name, h.call(ctx, "setOwner", req, new(hdfspb.Empty)))
}

func (h *hdfsFS) Rename(ctx context.Context, from, to string) error {
	req := &hdfspb.RenameRequest{From: &from, To: &to, Overwrite: new(true)}
	return h.root.describe(ctx, "rename", from, h.call(ctx, "rename2", req, new(hdfspb.Empty)))
}

func (h *hdfsFS) RemoveAll(ctx context.Context, name string) error {
	req := &hdfspb.DeleteRequest{Path: &name, Recursive: new(true)}
	return h.root.describe(ctx, "remove", name, h.call(ctx, "delete", req, new(hdfspb.Empty)))
}
