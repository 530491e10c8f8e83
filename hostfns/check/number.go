package check

import (
	"cmp"
	"math/big"
	"strconv"
	"strings"

	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// mostExactDigits bounds exact arithmetic, whose cost grows with the exponent.
const mostExactDigits = 400

// decimal is sign × 0.digits × 10^point, with no zero at either end of digits.
type decimal struct {
	sign   int
	digits string
	point  int64
}

func isFinite(written string) bool {
	return written != "NaN" && written != "Infinity" && written != "-Infinity"
}

func isNumber(written string) bool {
	raw := wire.Raw(written)
	return raw.Kind() == '0' && raw.IsValid() && strings.TrimSpace(written) == written
}

// parseDecimal reads a JSON number.
func parseDecimal(written string) decimal {
	parsed := decimal{sign: 1}
	if unsigned, negative := strings.CutPrefix(written, "-"); negative {
		written, parsed.sign = unsigned, -1
	}
	if at := strings.IndexAny(written, "eE"); at >= 0 {
		// An exponent out of range saturates.
		parsed.point, _ = strconv.ParseInt(written[at+1:], 10, 62)
		written = written[:at]
	}
	whole, fraction, _ := strings.Cut(written, ".")
	digits := strings.TrimLeft(whole+fraction, "0")
	if digits == "" {
		return decimal{}
	}
	parsed.point += int64(len(digits) - len(fraction))
	parsed.digits = strings.TrimRight(digits, "0")
	return parsed
}

func (d decimal) isInteger() bool { return int64(len(d.digits)) <= d.point }

// numberValue is the number that a text means. Integers keep every digit; a
// fraction means its nearest double, so that 0.1 may be written with 17 digits.
func numberValue(written string) decimal {
	exact := parseDecimal(written)
	if exact.isInteger() {
		return exact
	}
	if nearest, err := strconv.ParseFloat(written, 64); err == nil {
		return parseDecimal(strconv.FormatFloat(nearest, 'e', -1, 64))
	}
	return exact
}

func sameNumber(a, b string) bool {
	return a == b || isFinite(a) && isFinite(b) && numberValue(a) == numberValue(b)
}

// compareNumbers orders two finite numbers.
func compareNumbers(a, b string) int {
	x, y := numberValue(a), numberValue(b)
	if x.sign != y.sign {
		return cmp.Compare(x.sign, y.sign)
	}
	return x.sign * cmp.Or(cmp.Compare(x.point, y.point), strings.Compare(x.digits, y.digits))
}

// rational returns a finite number exactly, so that 0.3 is a multiple of 0.1.
func (s *Scorer) rational(written string) *big.Rat {
	exact := parseDecimal(written)
	if len(written) > mostExactDigits || max(exact.point, -exact.point) > mostExactDigits {
		s.refuse("%s has more than %d digits, too many for arithmetic", Shorten(written, shownLabel), mostExactDigits)
	}
	result := big.NewRat(int64(exact.sign), 1)
	if s.spend(fuelPerRational) && exact.sign != 0 {
		result.SetString(written)
	}
	return result
}
