// SPDX-License-Identifier: GPL-2.0

// Two goroutines each see the last ticket, and both sell it. With an argument, only one does.
package main

import (
	"os"
	"runtime"
	"sync"
	"sync/atomic"
)

var tickets int32 = 1

func sell(fixed bool, done *sync.WaitGroup) {
	defer done.Done()
	if fixed {
		atomic.CompareAndSwapInt32(&tickets, 1, 0)
	} else if atomic.LoadInt32(&tickets) > 0 {
		atomic.AddInt32(&tickets, -1)
	}
}

func main() {
	var done sync.WaitGroup

	runtime.GOMAXPROCS(2)
	for i := 0; i < 2; i++ {
		done.Add(1)
		go sell(len(os.Args) > 1, &done)
	}
	done.Wait()
	if tickets != 0 {
		panic("oversold")
	}
}
