package main

import (
	crypto "crypto/rand"
	"fmt"
	old "math/rand"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/wasmeval/wasmeval/guest-sdk/go/eval"
)

var letters = map[int]bool{}

func init() {
	for i := range 500 {
		letters[i] = true
	}
}

// logRandomness writes a line for each source.
func logRandomness(t *eval.T) {
	var order []int
	for range 4 {
		for key := range letters {
			order = append(order, key)
			break
		}
	}
	t.Log(old.Int63())
	t.Log(rand.Int64())
	t.Log(crypto.Text())
	t.Log(order)
}

func isOne(t *eval.T, value int) {
	t.Helper()
	t.Check(value, eval.Equals(1))
}

func wideRecursion(frame [4096]byte) byte { return wideRecursion(frame) + frame[counter] } //nolint:staticcheck // meant to overflow

func defineOnlyGo() {
	eval.Add("go/testing", func(t *eval.T) {
		isOne(t, 1)             // located
		t.Errorf("got %d", 2)   // located
		t.Fatal("that is that") // located
		isOne(t, 1)
	})

	eval.Add("go/indirect-calls", func(t *eval.T) {
		succeeded := t.Send("hello").Succeeded
		succeeded() // located
		var scope interface{ UsedNoTools() eval.Assertion } = t
		scope.UsedNoTools() // located
	})

	eval.Add("go/unexported-fields", func(t *eval.T) {
		type point struct{ x int }
		t.Check(point{1}, eval.Equals(point{2}))
	})

	eval.Add("go/values", func(t *eval.T) {
		var built strings.Builder
		built.WriteString("secret")
		t.Check(&built, eval.Excludes("secret"))
		t.Check([]byte("secret\xff"), eval.Not(eval.Includes("secret")))
		t.Check(time.Unix(5, 0).UTC(), eval.Equals(time.Unix(5, 0).In(time.FixedZone("east", 3600))))
	})

	eval.Add("go/reply-as-json", func(t *eval.T) {
		for _, reply := range []string{` {"name": "Ada", "age": 36} `, `{"name": "Ada", "age": 36}, "severity": "soft"`} {
			value := eval.JSON(t.Send(reply).Message)
			t.Check(value, eval.JSONSchema(personSchema))
			t.Check(value, eval.Satisfies("adult", func(p person) bool { return p.Age > 17 }))
		}
	})

	eval.Add("go/recover", func(t *eval.T) {
		func() {
			defer func() { _ = recover() }()
			t.Require(1, eval.Equals(2))
		}()
		isOne(t, 1)
	})

	eval.Add("go/sleep", func(t *eval.T) {
		start := time.Now()
		woken := make(chan string)
		time.AfterFunc(2*time.Hour, func() { woken <- "late" })
		time.AfterFunc(time.Hour, func() { woken <- "early" })
		time.Sleep(time.Minute)
		fmt.Println(<-woken, <-woken, time.Since(start).Round(time.Second))
		t.Send("hello")
	})

	eval.Add("go/goroutine-groups", func(t *eval.T) {
		t.Group("all", func() {
			var group sync.WaitGroup
			turns := []chan bool{make(chan bool, 1), make(chan bool, 1), make(chan bool, 1)}
			turns[0] <- true
			for i, title := range []string{"a", "b"} {
				group.Go(func() {
					t.Group(title, func() {
						turn := t.NewSession().Send("hello")
						<-turns[i]
						turn.Succeeded()
						turns[i+1] <- true
					})
				})
			}
			group.Wait()
		})
	})

	eval.Add("go/forgotten-goroutine", func(t *eval.T) {
		t.Send("hello")
		go func() { select {} }()
		go func() {
			t.Send("hello")
			t.Check(t.Send("again").Message, eval.Equals("hello"))
		}()
	})

	eval.Rows("go/lines", "fixture/kept.txt", func(t *eval.T, line string) {
		names, _ := eval.ReadDir("fixture")
		t.Check(append(names, line), eval.Equals([]string{"kept.txt", "skipped", "uploaded"}))
	}, eval.Format("text"))

	eval.Add("go/no-collection", func(t *eval.T) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		hoard = append(hoard, make([]byte, 2<<20))
		t.Send("hello")
		runtime.ReadMemStats(&after)
		t.Check(after.NumGC, eval.Equals(before.NumGC))
	})

	eval.Add("go/deadlock", func(*eval.T) { <-make(chan bool) })

	eval.Add("go/goroutine-panic", func(*eval.T) {
		go panic(`a "quoted" é`)
		time.Sleep(time.Second)
	})

	eval.Add("go/nil-pointer", func(t *eval.T) {
		t.Log(t.Send("fail").Usage().InputTokens) // located
	})

	eval.Add("go/wide-recursion", func(t *eval.T) { t.Log(wideRecursion([4096]byte{})) })

	eval.Rows("go/misspelt-column", "data/sums.csv", func(t *eval.T, row struct{ Total string }) {
		t.Check("anything", eval.Includes(row.Total))
	})
}
