package limits

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
)

// Written is limits as people put them in a file: numbers, or text such as 512MiB.
type Written map[Name]any

// Parse reads each limit.
func (w Written) Parse() (Limits, error) {
	parsed := Limits{}
	for _, name := range slices.Sorted(maps.Keys(w)) {
		text := fmt.Sprint(w[name])
		if number, isNumber := w[name].(float64); isNumber {
			text = strconv.FormatFloat(number, 'f', -1, 64)
		}
		value, err := name.Parse(text)
		if err != nil {
			return nil, err
		}
		parsed[name] = value
	}
	return parsed, nil
}
