package check

import (
	"cmp"
	"fmt"
	"math/big"
	"net/mail"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// deepestValidation bounds the host's stack, and ends a $ref that leads back to itself.
const deepestValidation = 2048

// violation is the first keyword that a value does not meet.
type violation struct {
	path           path
	keyword, value *Value
	// lacks is the name of a missing property, if that is the trouble.
	lacks *Value
}

func (v *violation) String() string {
	switch {
	case v.lacks != nil:
		return fmt.Sprintf("%s lacks the property %s", v.path, show(v.lacks))
	case v.keyword.kind == boolean && !v.keyword.isTrue():
		return fmt.Sprintf("%s is not allowed", v.path)
	}
	return fmt.Sprintf("at %s: %s does not meet %s: %s", v.path, show(v.value), v.keyword.key, show(v.keyword))
}

type validator struct {
	*Scorer
	*schema
	depth int
}

// place is one schema applied to one value.
type place struct {
	node, value *Value
	// evaluated marks the value's items that some keyword has covered. It is nil unless tracked.
	evaluated []bool
}

func (s *Scorer) conforms(to *schema, value *Value) Score {
	if !value.Defined() {
		return Score{unmeasured: true, Detail: "there is no value to check"}
	}
	v := validator{Scorer: s, schema: to}
	if found := v.validate(to.root, value, nil); found != nil {
		return Score{Detail: s.explain(found)}
	}
	return scoreOf(true)
}

// validate returns nil if the value fits, and then adds to evaluated.
func (v *validator) validate(node, value *Value, evaluated []bool) *violation {
	if v.depth++; v.depth > deepestValidation {
		v.refuse("the JSON Schema refers to itself without end")
	}
	defer func() { v.depth-- }()
	if !v.spend(fuelPerKeyword*(1+len(node.items))) || node.kind == boolean && !node.isTrue() {
		return &violation{keyword: node, value: value}
	}
	if ref := node.member("$ref"); v.refsStandAlone && ref.Defined() {
		return v.validate(v.targets[ref], value, evaluated)
	}
	at := place{node: node, value: value}
	if v.tracksEvaluated && v.spend(len(value.items)*FuelPerByte) {
		at.evaluated = make([]bool, len(value.items))
	}
	for i := range node.items {
		if found := v.apply(&node.items[i], at); found != nil {
			return found
		}
	}
	if found := v.unevaluated(at); found != nil {
		return found
	}
	for i := range min(len(evaluated), len(at.evaluated)) {
		evaluated[i] = evaluated[i] || at.evaluated[i]
	}
	return nil
}

func (v *validator) apply(keyword *Value, at place) *violation {
	met := true
	switch value := at.value; keyword.key {
	case "$ref":
		return v.validate(v.targets[keyword], value, at.evaluated)
	case "allOf":
		for i := range keyword.items {
			if found := v.validate(&keyword.items[i], value, at.evaluated); found != nil {
				return found
			}
		}
	case "anyOf", "oneOf":
		met = v.choose(keyword, at)
	case "not":
		met = v.validate(keyword, value, nil) != nil
	case "if":
		branch := at.node.member("then")
		if v.validate(keyword, value, at.evaluated) != nil {
			branch = at.node.member("else")
		}
		return v.validate(branch, value, at.evaluated)
	case "type":
		met = v.spend(len(keyword.items)*fuelPerStep) && v.hasType(value, keyword.text) ||
			slices.ContainsFunc(keyword.items, func(name Value) bool { return v.hasType(value, name.text) })
	case "const":
		met = v.differ(keyword, value) == nil
	case "enum":
		met = false
		for i := 0; i < len(keyword.items) && !met && v.err == nil; i++ {
			met = v.differ(&keyword.items[i], value) == nil
		}
	default:
		switch value.kind {
		case object:
			return v.applyToObject(keyword, at)
		case array:
			return v.applyToArray(keyword, at)
		case text:
			met = v.textMeets(keyword, value.text)
		case number:
			met = v.numberMeets(keyword, value.text)
		}
	}
	return unless(met, keyword, at.value)
}

func unless(met bool, keyword, value *Value) *violation {
	if met {
		return nil
	}
	return &violation{keyword: keyword, value: value}
}

func (v *validator) choose(keyword *Value, at place) bool {
	fitting := 0
	for i := 0; i < len(keyword.items) && v.err == nil; i++ {
		if v.validate(&keyword.items[i], at.value, at.evaluated) != nil {
			continue
		}
		if fitting++; keyword.key == "anyOf" && !v.tracksEvaluated {
			break
		}
	}
	return fitting == 1 || fitting > 1 && keyword.key == "anyOf"
}

func (v *validator) hasType(value *Value, name string) bool {
	switch value.kind {
	case number:
		return isFinite(value.text) && (name == "number" || name == "integer" && v.spend(len(value.text)*fuelPerDigit) && parseDecimal(value.text).isInteger())
	case null, boolean, text, array, object:
		return name == [...]string{null: "null", boolean: "boolean", text: "string", array: "array", object: "object"}[value.kind]
	}
	return false
}

// within validates one of a value's items, and marks it as evaluated if it fits.
func (v *validator) within(at place, item int, node *Value) *violation {
	found := v.validate(node, &at.value.items[item], nil)
	if found != nil {
		found.path = found.path.within(at.value, item)
	} else if at.evaluated != nil {
		at.evaluated[item] = true
	}
	return found
}

// eachItem validates each of a value's items against the schema chosen for it, if any.
func (v *validator) eachItem(at place, schemaFor func(item int) *Value) *violation {
	for item := 0; item < len(at.value.items) && v.spend(fuelPerStep+len(at.value.items[item].key)); item++ {
		if node := schemaFor(item); node.Defined() {
			if found := v.within(at, item, node); found != nil {
				return found
			}
		}
	}
	return nil
}

func only(condition bool, node *Value) *Value {
	if condition {
		return node
	}
	return &nothing
}

func (v *validator) unevaluated(at place) *violation {
	keyword := only(at.value.kind == object, at.node.member("unevaluatedProperties"))
	if at.value.kind == array {
		keyword = at.node.member("unevaluatedItems")
	}
	if !keyword.Defined() || at.evaluated == nil {
		return nil
	}
	return v.eachItem(at, func(item int) *Value { return only(!at.evaluated[item], keyword) })
}

func (v *validator) applyToObject(keyword *Value, at place) *violation {
	members := at.value.items
	switch keyword.key {
	case "properties":
		return v.eachItem(at, func(item int) *Value { return keyword.member(members[item].key) })
	case "additionalProperties":
		return v.eachItem(at, func(item int) *Value { return only(!v.declares(at.node, members[item].key), keyword) })
	case "required":
		return v.require(keyword, at.value)
	case "minProperties", "maxProperties":
		return unless(v.countMeets(keyword, len(members)), keyword, at.value)
	case "propertyNames":
		for i := range members {
			if name := Text(members[i].key); v.validate(keyword, &name, nil) != nil {
				return &violation{keyword: keyword, value: &name}
			}
		}
	case "patternProperties", "dependencies", "dependentRequired", "dependentSchemas":
		for i := 0; i < len(keyword.items) && v.spend(fuelPerStep+len(keyword.items[i].key)); i++ {
			if found := v.applyRule(keyword.key, &keyword.items[i], at); found != nil {
				return found
			}
		}
	}
	return nil
}

// applyRule applies one member of a keyword that maps names or patterns to rules.
func (v *validator) applyRule(keyword string, rule *Value, at place) *violation {
	switch {
	case keyword == "patternProperties":
		return v.eachItem(at, func(item int) *Value { return only(v.search(rule.key, at.value.items[item].key), rule) })
	case at.value.position(rule.key) < 0:
		return nil
	case rule.kind == array:
		return v.require(rule, at.value)
	}
	return v.validate(rule, at.value, at.evaluated)
}

func (v *validator) declares(node *Value, name string) bool {
	return node.member("properties").Defined() && node.member("properties").position(name) >= 0 ||
		slices.ContainsFunc(node.member("patternProperties").items, func(rule Value) bool { return v.search(rule.key, name) })
}

func (v *validator) require(names, value *Value) *violation {
	for i := range names.items {
		if name := &names.items[i]; !v.spend(fuelPerStep+len(name.text)) || !value.member(name.text).Defined() {
			return &violation{lacks: name}
		}
	}
	return nil
}

func (v *validator) applyToArray(keyword *Value, at place) *violation {
	switch keyword.key {
	case "prefixItems", "items", "additionalItems":
		if keyword.kind == array {
			return v.eachItem(at, func(item int) *Value { return keyword.property(strconv.Itoa(item)) })
		}
		prefix := at.node.member("prefixItems")
		if keyword.key == "additionalItems" {
			if prefix = at.node.member("items"); prefix.kind != array {
				return nil
			}
		}
		return v.eachItem(at, func(item int) *Value { return only(item >= len(prefix.items), keyword) })
	case "minItems", "maxItems":
		return unless(v.countMeets(keyword, len(at.value.items)), keyword, at.value)
	case "uniqueItems":
		return unless(!keyword.isTrue() || v.distinct(at.value.items), keyword, at.value)
	case "contains":
		fitting := 0
		for item := 0; item < len(at.value.items) && v.err == nil; item++ {
			if v.within(at, item, keyword) == nil {
				fitting++
			}
		}
		least, most := at.node.member("minContains"), at.node.member("maxContains")
		return cmp.Or(
			unless(least.Defined() || fitting > 0, keyword, at.value),
			unless(!least.Defined() || v.countMeets(least, fitting), least, at.value),
			unless(!most.Defined() || v.countMeets(most, fitting), most, at.value),
		)
	}
	return nil
}

func (v *validator) distinct(items []Value) bool {
	seen := map[string]bool{}
	for i := 0; i < len(items) && len(seen) == i; i++ {
		seen[v.canonical(&items[i])] = true
	}
	return len(seen) == len(items)
}

// countMeets applies a keyword that starts with "min" or "max".
func (v *validator) countMeets(keyword *Value, count int) bool {
	order := v.compare(strconv.Itoa(count), keyword)
	return order == 0 || (order > 0) == strings.HasPrefix(keyword.key, "min")
}

func (v *validator) compare(written string, keyword *Value) int {
	if !v.spend((len(written) + len(keyword.text)) * fuelPerDigit) {
		return 0
	}
	return compareNumbers(written, keyword.text)
}

func (v *validator) numberMeets(keyword *Value, written string) bool {
	if !isFinite(written) {
		return shapeOf(keyword.key) != aNumber
	}
	switch keyword.key {
	case "minimum":
		return v.compare(written, keyword) >= 0
	case "maximum":
		return v.compare(written, keyword) <= 0
	case "exclusiveMinimum":
		return v.compare(written, keyword) > 0
	case "exclusiveMaximum":
		return v.compare(written, keyword) < 0
	case "multipleOf":
		return new(big.Rat).Quo(v.rational(written), v.rational(keyword.text)).IsInt()
	}
	return true
}

func (v *validator) textMeets(keyword *Value, s string) bool {
	switch keyword.key {
	case "minLength", "maxLength":
		return v.spend(len(s)) && v.countMeets(keyword, utf8.RuneCountInString(s))
	case "pattern":
		return v.search(keyword.text, s)
	case "format":
		if keyword.text == "uuid" {
			return v.search(`^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`, s)
		}
		return v.spend(len(s)*fuelPerStep) && hasFormat(keyword.text, s)
	}
	return true
}

// hasFormat checks the common formats. Any other is only an annotation.
func hasFormat(format, s string) bool {
	var err error
	switch format {
	case "date":
		_, err = time.Parse(time.DateOnly, s)
	case "time":
		_, err = time.Parse("15:04:05Z07:00", strings.ToUpper(s))
	case "date-time":
		_, err = time.Parse(time.RFC3339, strings.ToUpper(s))
	case "email":
		address, err := mail.ParseAddress(s)
		return err == nil && address.Name == "" && !strings.HasSuffix(s, ">") && strings.TrimSpace(s) == s
	case "uri":
		address, err := url.Parse(s)
		return err == nil && address.IsAbs() && !strings.Contains(s, " ")
	case "ipv4", "ipv6":
		address, err := netip.ParseAddr(s)
		return err == nil && address.Zone() == "" && address.Is4() == (format == "ipv4")
	}
	return err == nil
}
