package listen

import (
	"bytes"
	"encoding/binary"
	"errors"
	"net"

	"golang.org/x/sys/unix"
)

// The kernel's sock_diag structures, from linux/inet_diag.h.
type (
	socketID struct {
		SourcePort, DestPort [2]byte // big-endian
		Source, Dest         [16]byte
		Interface            uint32
		Cookie               [2]uint32
	}
	diagRequest struct {
		Header                     unix.NlMsghdr
		Family, Protocol, Ext, Pad uint8
		States                     uint32
		ID                         socketID
	}
	diagReply struct {
		Header                         unix.NlMsghdr
		Family, State, Timer, Retrans  uint8
		ID                             socketID
		Expires, Read, Write, UID, Ino uint32
	}
)

var errNoPeer = errors.New("the peer is not an open socket on this machine")

// peerUID asks the kernel who owns the other end of a local TCP connection.
// SO_PEERCRED answers only for Unix sockets.
func peerUID(conn net.Conn) (int, error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return 0, err
	}
	defer unix.Close(fd)
	request := requestFor(conn.RemoteAddr().(*net.TCPAddr), conn.LocalAddr().(*net.TCPAddr))
	message, err := binary.Append(nil, binary.NativeEndian, request)
	if err != nil {
		return 0, err
	}
	if err := unix.Sendto(fd, message, 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}); err != nil {
		return 0, err
	}
	buffer := make([]byte, 1024)
	n, _, err := unix.Recvfrom(fd, buffer, unix.MSG_DONTWAIT) // the kernel has answered within Sendto
	if err != nil {
		return 0, err
	}
	var reply diagReply
	err = binary.Read(bytes.NewReader(buffer[:n]), binary.NativeEndian, &reply)
	// A socket that its owner has closed has no inode, and shows as root's.
	// With no connection to report, the kernel may offer a listener.
	if err != nil || reply.Header.Type != unix.SOCK_DIAG_BY_FAMILY || reply.Ino == 0 || reply.ID.DestPort != request.ID.DestPort {
		return 0, errNoPeer
	}
	return int(reply.UID), nil
}

func requestFor(source, dest *net.TCPAddr) diagRequest {
	r := diagRequest{Family: unix.AF_INET6, Protocol: unix.IPPROTO_TCP, States: ^uint32(0)}
	r.Header = unix.NlMsghdr{Len: uint32(binary.Size(r)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST}
	if source.IP.To4() != nil {
		r.Family = unix.AF_INET
	}
	copy(r.ID.Source[:], source.AddrPort().Addr().Unmap().AsSlice())
	copy(r.ID.Dest[:], dest.AddrPort().Addr().Unmap().AsSlice())
	binary.BigEndian.PutUint16(r.ID.SourcePort[:], source.AddrPort().Port())
	binary.BigEndian.PutUint16(r.ID.DestPort[:], dest.AddrPort().Port())
	r.ID.Cookie = [2]uint32{^uint32(0), ^uint32(0)} // any
	return r
}
