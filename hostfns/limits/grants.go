package limits

import (
	"slices"

	"github.com/wasmeval/wasmeval/hostfns/fault"
)

// Capability is something that a pack may do only with the operator's leave.
type Capability string

// Every capability.
const (
	// AllowSandbox lets a pack run commands in a sandbox.
	AllowSandbox Capability = "sandbox"
	// AllowNetwork lets those commands reach the network.
	AllowNetwork Capability = "network"
)

// Grants are the capabilities that the operator has given.
type Grants []Capability

// Has reports whether the capability was given.
func (g Grants) Has(capability Capability) bool { return slices.Contains(g, capability) }

// Require returns a denied error, naming the flag, unless the capability was given.
func (g Grants) Require(capability Capability) error {
	if g.Has(capability) {
		return nil
	}
	return fault.New(fault.Denied, "the %s capability was not granted", capability).
		WithHint("grant it with --allow %s", capability)
}

// Validate refuses unknown capabilities.
func (g Grants) Validate() error {
	for _, capability := range g {
		if capability != AllowSandbox && capability != AllowNetwork {
			return fault.New(fault.Usage, "there is no capability called %q", capability).
				WithHint("%s", fault.Suggest(string(capability), []string{string(AllowSandbox), string(AllowNetwork)}))
		}
	}
	return nil
}
