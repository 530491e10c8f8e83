//go:build !unix

package cache

import "io/fs"

// private relies on the access list that a folder in the user's profile inherits.
func private(fs.FileInfo) bool { return true }
