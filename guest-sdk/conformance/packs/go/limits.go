package main

import (
	"strings"

	"github.com/wasmeval/wasmeval/guest-sdk/go/eval"
)

var (
	counter int
	hoard   = [][]byte{make([]byte, 1<<16)}
)

func spin() {
	for {
		counter++
	}
}

func depth(n int) int {
	if n == 0 {
		return 0
	}
	return depth(n-1) + 1
}

func defineLimits() {
	eval.Add("limits/loop", func(*eval.T) { spin() })

	eval.Add("limits/stubborn-loop", func(*eval.T) {
		defer func() {
			_ = recover()
			spin()
		}()
		spin()
	})

	eval.Add("limits/recursion", func(t *eval.T) { t.Check(depth(-1), eval.IsDefined()) })

	eval.Add("limits/memory", func(*eval.T) {
		for {
			hoard = append(hoard, make([]byte, 1<<20))
		}
	})

	eval.Add("limits/log-flood", func(t *eval.T) {
		for line := strings.Repeat("x", 100); ; {
			t.Log(line)
		}
	})

	eval.Add("state/deep", func(t *eval.T) { t.Check(depth(1000), eval.Equals(1000)) })

	eval.Add("state/fresh", func(t *eval.T) {
		grown := make([]byte, 8<<20)
		t.Check([]any{counter, len(hoard), hoard[0][9], grown[len(grown)-1]}, eval.Equals([]int{0, 1, 0, 0}))
		counter, hoard[0][9], grown[len(grown)-1] = 1, 1, 1
		hoard = append(hoard, grown)
	})

	eval.Add("state/random", func(t *eval.T) {
		logRandomness(t)
		t.Send("hello")
	})
}
