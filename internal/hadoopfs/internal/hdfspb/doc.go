// Package hdfspb holds the part of HDFS's messages that its client needs.
// Fields that are left out pass through as unknown ones.
package hdfspb
