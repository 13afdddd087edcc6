//go:build !unix

package main

import "os"

// peakBytes is 0 where the system does not report a process's largest resident set.
func peakBytes(*os.ProcessState) int64 { return 0 }
