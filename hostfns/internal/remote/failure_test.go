package remote

import (
	"net/http"
	"testing"
	"time"
)

func TestDelaysThatServersAskFor(t *testing.T) {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, test := range []struct {
		header []string
		want   time.Duration
	}{
		{[]string{"Retry-After", "2"}, 2 * time.Second},
		{[]string{"Retry-After", "0.25"}, 250 * time.Millisecond},
		{[]string{"Retry-After", "9", "Retry-After-Ms", "30"}, 30 * time.Millisecond},
		{[]string{"Retry-After", "Thu, 01 Jan 2026 00:00:07 GMT"}, 7 * time.Second},
		{[]string{"Retry-After", "Wed, 31 Dec 2025 00:00:00 GMT"}, 0},
		{[]string{"Retry-After", "soon"}, 0},
		{[]string{"Retry-After", "-5"}, 0},
		{[]string{"Retry-After", "NaN"}, 0},
		{[]string{"Retry-After", "1e300"}, 0},
		{[]string{"X-Ratelimit-Reset-Requests", "500ms"}, 500 * time.Millisecond},
		{[]string{"X-Ratelimit-Reset-Requests", "6m0s", "X-Ratelimit-Remaining-Requests", "0", "X-Ratelimit-Reset-Tokens", "1s"}, 6 * time.Minute},
		{[]string{"X-Ratelimit-Reset-Requests", "6m0s", "X-Ratelimit-Remaining-Requests", "9", "X-Ratelimit-Reset-Tokens", "1s"}, time.Second},
		{[]string{"Anthropic-Ratelimit-Tokens-Reset", "2026-01-01T00:00:03Z"}, 3 * time.Second},
		{[]string{"X-Ratelimit-Reset", "1767225604"}, 4 * time.Second},
		{[]string{"X-Ratelimit-Reset", "1767225604000"}, 4 * time.Second},
	} {
		header := http.Header{}
		for i := 0; i < len(test.header); i += 2 {
			header.Set(test.header[i], test.header[i+1])
		}
		if got := rateLimitDelay(header, now); got != test.want {
			t.Errorf("%q: got %v, want %v", test.header, got, test.want)
		}
	}
}

func TestPatienceFollowsTheServerAndTheDeadline(t *testing.T) {
	for _, test := range []struct {
		slowest, left time.Duration
		stalls        int
		want          time.Duration
	}{
		{time.Millisecond, time.Hour, 0, 10 * time.Second},
		{time.Millisecond, time.Hour, 2, 40 * time.Second},
		{time.Millisecond, 4 * time.Second, 0, 2 * time.Second},
		{2 * time.Second, time.Hour, 0, time.Minute},
		{30 * time.Second, time.Hour, 0, 5 * time.Minute},
		{30 * time.Second, time.Minute, 0, 90 * time.Second},
	} {
		if got := patience(test.slowest, test.left, test.stalls); got != test.want {
			t.Errorf("%+v: got %v", test, got)
		}
	}
}
