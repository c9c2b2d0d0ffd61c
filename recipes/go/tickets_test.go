// SPDX-License-Identifier: MIT

package tickets

import (
	"sync/atomic"
	"testing"
)

var next atomic.Int32

func expectDistinct(t *testing.T, take func() int32) {
	tickets := make(chan int32, 2)
	for i := 0; i < 2; i++ {
		go func() { tickets <- take() }()
	}
	if first, second := <-tickets, <-tickets; first == second {
		t.Errorf("both have ticket %d", first)
	}
}

func TestInTwoSteps(t *testing.T) {
	expectDistinct(t, func() int32 {
		mine := next.Load() + 1
		next.Store(mine)
		return mine
	})
}

func TestInOneStep(t *testing.T) {
	expectDistinct(t, func() int32 { return next.Add(1) })
}
