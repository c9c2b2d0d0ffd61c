// SPDX-License-Identifier: GPL-2.0

// Two goroutines each see the last ticket, and both sell it. With an argument, they take a lock.
package main

import (
	"os"
	"runtime"
	"sync"
)

var (
	tickets = 3
	sold    [2]int
	office  sync.Mutex
)

func sell(window int, fixed bool) bool {
	if fixed {
		office.Lock()
		defer office.Unlock()
	}
	if tickets <= 0 {
		return false
	}
	sold[window]++
	tickets--
	return true
}

func main() {
	var done sync.WaitGroup

	runtime.GOMAXPROCS(2)
	for window := range sold {
		done.Add(1)
		go func(window int) {
			for sell(window, len(os.Args) > 1) {
			}
			done.Done()
		}(window)
	}
	done.Wait()
	if sold[0]+sold[1] != 3 {
		panic("oversold")
	}
}
