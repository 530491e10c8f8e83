package wasi

import (
	"encoding/binary"
	"math"
	"slices"
)

const (
	// epoch is 2026-01-01T00:00:00Z.
	epoch = 1_767_225_600 * 1_000_000_000
	// Each read takes a tick, so a loop that watches the clock ends.
	tick = 1_000
	// latest keeps the real-time clock within a signed 64-bit integer.
	latest = math.MaxInt64 - epoch

	realtimeClock = 0
	clockCount    = 4
)

const (
	subscriptionSize = 48
	eventSize        = 32
	clockEvent       = 0
	eventKinds       = 3
	absoluteTime     = 1
)

func origin(clock uint32) uint64 {
	if clock == realtimeClock {
		return epoch
	}
	return 0
}

func (s *System) resolution(args []uint64) uint64 {
	if uint32(args[0]) >= clockCount {
		return invalid
	}
	s.put64(args[1], tick)
	return success
}

func (s *System) time(args []uint64) uint64 {
	clock := uint32(args[0])
	if clock >= clockCount {
		return invalid
	}
	s.Elapsed = min(s.Elapsed+tick, latest)
	s.put64(args[2], origin(clock)+s.Elapsed)
	return success
}

// poll moves the clock to the earliest subscription, and reports those that are then due.
func (s *System) poll(args []uint64) uint64 {
	subscriptions, events := s.array(args[0], args[2], subscriptionSize), s.array(args[1], args[2], eventSize)
	if len(subscriptions) == 0 {
		return invalid
	}
	wake := uint64(latest)
	for subscription := range slices.Chunk(subscriptions, subscriptionSize) {
		if subscription[8] >= eventKinds {
			return invalid
		}
		due, _ := s.due(subscription)
		wake = min(wake, due)
	}
	var count uint32
	for subscription := range slices.Chunk(subscriptions, subscriptionSize) {
		if due, errno := s.due(subscription); due == wake {
			var event [eventSize]byte
			copy(event[:8], subscription)
			event[8], event[10] = errno, subscription[8]
			events = events[copy(events, event[:]):]
			count++
		}
	}
	s.Elapsed = wake
	s.put32(args[3], count)
	return success
}

// due returns the value of Elapsed at which a subscription fires. Streams are always ready.
func (s *System) due(subscription []byte) (elapsed uint64, errno byte) {
	subject, timeout := binary.LittleEndian.Uint32(subscription[16:]), binary.LittleEndian.Uint64(subscription[24:])
	switch {
	case subscription[8] != clockEvent && subject < standardStreams:
		return s.Elapsed, success
	case subscription[8] != clockEvent:
		return s.Elapsed, badFile
	case subject >= clockCount:
		return s.Elapsed, invalid
	case subscription[40]&absoluteTime != 0:
		return min(max(timeout, origin(subject)+s.Elapsed)-origin(subject), latest), success
	default:
		return s.Elapsed + min(timeout, latest-s.Elapsed), success
	}
}
