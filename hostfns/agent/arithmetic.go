package agent

import (
	"math"
	"strconv"
	"strings"
)

const longestExpression = 200

// evaluate works out an expression of numbers, brackets and + - * /, for the demo agent.
func evaluate(expression string) (value float64, valid bool) {
	if len(expression) > longestExpression {
		return 0, false
	}
	rest := arithmetic(strings.ReplaceAll(expression, " ", ""))
	// Rounding to 15 digits makes 0.1 + 0.2 come out as 0.3.
	value, _ = strconv.ParseFloat(strconv.FormatFloat(rest.sum(), 'g', 15, 64), 64)
	return value, rest == "" && !math.IsNaN(value) && !math.IsInf(value, 0)
}

// arithmetic is the text that is still to be parsed. A syntax error gives NaN.
type arithmetic string

func (a *arithmetic) take(symbol string) bool {
	rest, found := strings.CutPrefix(string(*a), symbol)
	*a = arithmetic(rest)
	return found
}

func (a *arithmetic) sum() float64 {
	for value := a.product(); ; {
		switch {
		case a.take("+"):
			value += a.product()
		case a.take("-"):
			value -= a.product()
		default:
			return value
		}
	}
}

func (a *arithmetic) product() float64 {
	for value := a.operand(); ; {
		switch {
		case a.take("*"):
			value *= a.operand()
		case a.take("/"):
			value /= a.operand()
		default:
			return value
		}
	}
}

func (a *arithmetic) operand() float64 {
	if a.take("-") {
		return -a.operand()
	}
	if a.take("(") {
		if value := a.sum(); a.take(")") {
			return value
		}
		return math.NaN()
	}
	rest := strings.TrimLeft(string(*a), "0123456789.")
	value, err := strconv.ParseFloat(strings.TrimSuffix(string(*a), rest), 64)
	if *a = arithmetic(rest); err != nil {
		return math.NaN()
	}
	return value
}
