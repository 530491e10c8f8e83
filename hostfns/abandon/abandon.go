// Package abandon keeps work that cannot be cancelled from holding up an interrupt.
package abandon

import "context"

// On returns work's result, or ctx's error as soon as it has one. The work then
// runs on by itself, so it must be bounded, and must need no tidying up. If it
// panics in time, so does On.
func On[Result any](ctx context.Context, work func() (Result, error)) (Result, error) {
	var result Result
	var err error
	panicked := make(chan any, 1)
	go func() {
		defer func() { panicked <- recover() }()
		result, err = work()
	}()
	select {
	case cause := <-panicked:
		if cause != nil {
			panic(cause)
		}
		return result, err
	case <-ctx.Done():
		var none Result
		return none, ctx.Err()
	}
}
