package hadoopfs

// LocalDisk returns the file system of file: URLs, which needs no Pool.
func LocalDisk() FileSystem { return localFS{} }
