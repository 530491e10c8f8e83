package check

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/wasmeval/wasmeval/hostfns/fault"
)

const fuelPerKeyword = 300

// schema is a JSON Schema that has been checked and had its references resolved.
type schema struct {
	root *Value
	// targets maps each $ref's value to the schema that it names.
	targets map[*Value]*Value
	// refsStandAlone is the rule of drafts up to 7, in which a $ref hides its siblings.
	refsStandAlone bool
	// tracksEvaluated is set if any unevaluatedProperties or unevaluatedItems needs it.
	tracksEvaluated bool
}

// shape is what a keyword's value must be.
type shape uint8

const (
	annotation shape = iota
	anyValue
	oneSchema
	schemaList
	schemaOrList
	schemaMap
	aNumber
	aCount
	aBoolean
	aString
	aList
	stringList
	typeNames
	dependencyMap
	unsupported
)

var keywords = []struct {
	shape shape
	names []string
}{
	{anyValue, []string{"const"}},
	{oneSchema, []string{"not", "if", "then", "else", "contains", "additionalProperties", "additionalItems", "propertyNames", "unevaluatedProperties", "unevaluatedItems"}},
	{schemaList, []string{"allOf", "anyOf", "oneOf", "prefixItems"}},
	{schemaOrList, []string{"items"}},
	{schemaMap, []string{"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"}},
	{aNumber, []string{"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}},
	{aCount, []string{"minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties", "minContains", "maxContains"}},
	{aBoolean, []string{"uniqueItems"}},
	{aString, []string{"pattern", "format", "$ref", "$id", "$anchor"}},
	{aList, []string{"enum"}},
	{stringList, []string{"required"}},
	{typeNames, []string{"type"}},
	{dependencyMap, []string{"dependencies", "dependentRequired"}},
	{unsupported, []string{"$dynamicRef", "$recursiveRef"}},
}

func shapeOf(keyword string) shape {
	for _, group := range keywords {
		if slices.Contains(group.names, keyword) {
			return group.shape
		}
	}
	return annotation
}

type reference struct {
	written *Value
	base    *url.URL
}

type schemaCompiler struct {
	*Scorer
	schema
	// named holds the schemas that have an $id or an $anchor, by address.
	named      map[string]*Value
	visited    map[*Value]bool
	references []reference
}

func (s *Scorer) compileSchema(root *Value) *schema {
	base := &url.URL{Scheme: "schema", Path: "/"}
	c := schemaCompiler{
		Scorer:  s,
		schema:  schema{root: root, targets: map[*Value]*Value{}, refsStandAlone: strings.Contains(root.member("$schema").text, "/draft-0")},
		named:   map[string]*Value{base.String(): root},
		visited: map[*Value]bool{},
	}
	c.visit(root, base)
	for i := 0; i < len(c.references) && s.err == nil; i++ {
		c.link(c.references[i])
	}
	return new(c.schema)
}

func (c *schemaCompiler) visit(node *Value, base *url.URL) {
	if c.visited[node] || node.kind == boolean || !c.spend(fuelPerKeyword*(1+len(node.items))) {
		return
	}
	c.visited[node] = true
	if node.kind != object {
		c.refuse("a JSON Schema must be an object or a boolean, not %s", show(node))
		return
	}
	if id := node.member("$id"); id.kind == text && (!c.refsStandAlone || !node.member("$ref").Defined()) {
		base = c.address(base, id.text)
		c.named[base.String()] = node
	}
	for _, key := range []string{"$anchor", "$dynamicAnchor"} {
		if anchor := node.member(key); anchor.kind == text {
			c.named[c.address(base, "#"+anchor.text).String()] = node
		}
	}
	for i := 0; i < len(node.items) && c.err == nil; i++ {
		keyword := &node.items[i]
		if !c.visitKeyword(keyword, base) {
			c.refuse("the JSON Schema's %s cannot be %s", keyword.key, show(keyword))
		}
	}
}

// visitKeyword reports whether a keyword's value has the right shape.
func (c *schemaCompiler) visitKeyword(keyword *Value, base *url.URL) bool {
	c.tracksEvaluated = c.tracksEvaluated || strings.HasPrefix(keyword.key, "unevaluated")
	switch shape := shapeOf(keyword.key); shape {
	case annotation:
		c.refuseMisspelling(keyword.key)
	case unsupported:
		c.refuse("the JSON Schema keyword %s is not supported; use $ref", keyword.key)
	case oneSchema, schemaOrList, schemaList, schemaMap, dependencyMap:
		if shape == oneSchema || shape == schemaOrList && keyword.kind != array {
			c.visit(keyword, base)
			return true
		}
		return c.visitEach(keyword, shape, base)
	case aNumber:
		return keyword.kind == number && (keyword.key != "multipleOf" || parseDecimal(keyword.text).sign > 0)
	case aCount:
		return keyword.kind == number && parseDecimal(keyword.text).sign >= 0 && parseDecimal(keyword.text).isInteger()
	case aBoolean:
		return keyword.kind == boolean
	case aString:
		switch keyword.key {
		case "$ref":
			c.references = append(c.references, reference{keyword, base})
		case "pattern":
			c.compile(keyword.text)
		}
		return keyword.kind == text
	case aList:
		return keyword.kind == array
	case stringList:
		return isStringList(keyword)
	case typeNames:
		return isTypeName(*keyword) || keyword.kind == array && !slices.ContainsFunc(keyword.items, func(name Value) bool { return !isTypeName(name) })
	}
	return true
}

func (c *schemaCompiler) visitEach(keyword *Value, shape shape, base *url.URL) bool {
	if (shape == schemaMap || shape == dependencyMap) != (keyword.kind == object) || keyword.kind != object && keyword.kind != array {
		return false
	}
	for i := range keyword.items {
		item := &keyword.items[i]
		if keyword.key == "patternProperties" {
			c.compile(item.key)
		}
		if shape != dependencyMap || !isStringList(item) {
			c.visit(item, base)
		}
	}
	return true
}

func isStringList(v *Value) bool {
	return v.kind == array && !slices.ContainsFunc(v.items, func(item Value) bool { return item.kind != text })
}

func isTypeName(name Value) bool {
	return name.kind == text && slices.Contains([]string{"null", "boolean", "integer", "number", "string", "array", "object"}, name.text)
}

// refuseMisspelling catches what the standard would ignore, leaving a check that checks nothing.
func (c *schemaCompiler) refuseMisspelling(unknown string) {
	if len(unknown) < 4 || len(unknown) > 32 || slices.Contains([]string{"title", "description", "default", "examples", "$schema", "$comment"}, unknown) || !c.spend(fuelPerRational) {
		return
	}
	for _, group := range keywords {
		for _, known := range group.names {
			if len(known) >= 4 && levenshtein.ComputeDistance(strings.ToLower(unknown), strings.ToLower(known)) <= 1+min(len(known)/8, 1) {
				c.fail(fault.New(fault.Guest, "the JSON Schema has an unknown keyword %q", unknown).WithHint("did you mean %q?", known))
			}
		}
	}
}

func (c *schemaCompiler) address(base *url.URL, written string) *url.URL {
	if len(written)+len(base.Path)+len(base.Opaque)+len(base.Host)+len(base.RawQuery) > shownDetail {
		c.refuse("the JSON Schema's address %s is too long", showText(written))
	}
	if !c.spend(fuelPerRational) {
		return base
	}
	resolved, err := base.Parse(written)
	if err != nil {
		c.refuse("the JSON Schema's address %s is not valid", showText(written))
		return base
	}
	return resolved
}

// link finds a $ref's target within the schema. Nothing is ever fetched.
func (c *schemaCompiler) link(ref reference) {
	address := *c.address(ref.base, ref.written.text)
	var steps []string
	if strings.HasPrefix(address.Fragment, "/") {
		steps = strings.Split(address.Fragment, "/")[1:]
		address.Fragment, address.RawFragment = "", ""
	}
	target := c.named[address.String()]
	for i := 0; i < len(steps) && target != nil; i++ {
		step := strings.ReplaceAll(strings.ReplaceAll(steps[i], "~1", "/"), "~0", "~")
		if _, err := strconv.Atoi(step); err != nil && target.kind == array {
			step = ""
		}
		target = target.property(step)
	}
	if target == nil || !target.Defined() {
		c.fail(fault.New(fault.Guest, "the JSON Schema's $ref %s is not in the schema", showText(ref.written.text)).
			WithHint("nothing is fetched: copy what it refers to under $defs"))
		return
	}
	c.targets[ref.written] = target
	c.visit(target, &address)
}
