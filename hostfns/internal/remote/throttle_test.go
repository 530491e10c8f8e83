package remote

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestStalledRequestGivesUpItsPlaceButASlowOneDoesNot(t *testing.T) {
	for latency, admitted := range map[time.Duration]bool{time.Millisecond: true, time.Minute: false} {
		synctest.Test(t, func(t *testing.T) {
			var limiter throttle
			for _, result := range []outcome{accepted, limited} {
				_ = limiter.enter(t.Context(), 0)
				held := limiter.hold()
				time.Sleep(latency)
				limiter.leave(held, result)
			}
			_ = limiter.enter(t.Context(), 0)
			defer limiter.leave(limiter.hold(), inconclusive)

			ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
			defer cancel()
			if err := limiter.enter(ctx, 0); (err == nil) != admitted {
				t.Errorf("with replies in %v: got %v", latency, err)
			}
		})
	}
}
