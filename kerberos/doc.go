// Package kerberos logs in to a KDC, and proves and checks identities through
// GSSAPI (RFC 4121), its SASL mechanism (RFC 4752) and SPNEGO (RFC 4559).
//
// A [Login] is the client's side and an [Acceptor] the service's. Only the AES
// encryption types are used. Messages and key derivation come from gokrb5.
//
// Errors are one line that gives the cause and the fix. They never hold a key.
package kerberos
