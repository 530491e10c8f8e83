package spend

import (
	"math"
	"regexp"
	"strings"
	"sync"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/transcript"
)

// Price is what a model costs, in USD for a million tokens.
type Price struct {
	InputPerMTok      float64  `json:"inputPerMTok" jsonschema:"USD for a million input tokens"`
	OutputPerMTok     float64  `json:"outputPerMTok" jsonschema:"USD for a million output tokens, reasoning included"`
	CacheReadPerMTok  *float64 `json:"cacheReadPerMTok,omitzero" jsonschema:"USD for a million tokens read from the prompt cache; the input price by default"`
	CacheWritePerMTok *float64 `json:"cacheWritePerMTok,omitzero" jsonschema:"USD for a million tokens written to the prompt cache; the input price by default"`
}

// Validate refuses a price that is negative or not a number.
func (p Price) Validate() error {
	r := p.rates()
	if sum := r.input + r.output + r.cacheRead + r.cacheWrite; min(r.input, r.output, r.cacheRead, r.cacheWrite) < 0 || math.IsNaN(sum) || math.IsInf(sum, 0) {
		return fault.New(fault.Usage, "a price must be a number of USD, zero or more")
	}
	return nil
}

func (p Price) rates() rates {
	r := rates{p.InputPerMTok, p.OutputPerMTok, p.InputPerMTok, p.InputPerMTok}
	if p.CacheReadPerMTok != nil {
		r.cacheRead = *p.CacheReadPerMTok
	}
	if p.CacheWritePerMTok != nil {
		r.cacheWrite = *p.CacheWritePerMTok
	}
	return r
}

type rates struct{ input, output, cacheRead, cacheWrite float64 }

// tariff is a model's rates, and the dearer ones that some charge for a long prompt.
type tariff struct {
	rates     rates
	longAbove int64
	long      rates
}

func (t *tariff) cost(usage transcript.Usage) float64 {
	r := t.rates
	if prompt := usage.Tokens() - usage.OutputTokens; t.longAbove > 0 && prompt > t.longAbove*max(usage.Requests, 1) {
		r = t.long
	}
	return (float64(usage.InputTokens)*r.input + float64(usage.OutputTokens)*r.output +
		float64(usage.CacheReadTokens)*r.cacheRead + float64(usage.CacheWriteTokens)*r.cacheWrite) / 1e6
}

var snapshotDate = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`-20\d\d-?\d\d-?\d\d$`) })

// findTariff returns nil for an unknown price. It never guesses from a prefix:
// gpt-5 and gpt-5-pro differ twelvefold.
func findTariff(model string, own map[string]Price) *tariff {
	provider, bare, qualified := strings.Cut(model, "/")
	if !qualified {
		bare = model
	}
	undated := snapshotDate().ReplaceAllString(bare, "")
	for _, name := range []string{model, bare, undated, provider + "/*"} {
		if price, found := own[name]; found {
			return &tariff{rates: price.rates()}
		}
	}
	for _, name := range []string{bare, undated} {
		for i := range listPrices {
			if listPrices[i].model == name {
				return &listPrices[i].tariff
			}
		}
	}
	return nil
}
