// Package pb holds YARN's messages. Names are Hadoop's without the Proto
// suffix; field numbers, types and defaults are Hadoop's, and a test in
// compat-tests compares them with the descriptors in Hadoop's jars.
package pb
