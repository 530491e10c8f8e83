// Package conformance holds the tests that every SDK must pass, through the real
// binary. A new SDK needs a pack in packs/ that satisfies scenarios.yaml.
package conformance
