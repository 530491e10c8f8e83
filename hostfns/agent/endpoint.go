package agent

import (
	"cmp"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/internal/remote"
	"github.com/wasmeval/wasmeval/hostfns/internal/secret"
)

// shortestUnnamedSecret keeps a header such as a team's name from being hidden in answers.
const shortestUnnamedSecret = 14

// Provider is where a model API is served by default, and the variables that change that.
type Provider struct {
	BaseURL, BaseURLEnv, APIKeyEnv string
	// Header returns what each request needs. The key may be "".
	Header func(key string) http.Header
}

// The providers whose APIs are built in.
var (
	OpenAI    = Provider{"https://api.openai.com/v1", "OPENAI_BASE_URL", "OPENAI_API_KEY", bearer}
	Anthropic = Provider{"https://api.anthropic.com", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", anthropicHeader}
)

// Endpoint is a base URL with the key that belongs to it.
type Endpoint struct {
	BaseURL *url.URL
	// Key is "" for a server that needs none, and KeyEnv is the variable that it came from.
	Key, KeyEnv string
}

// URL returns the address of a route, such as "/v1/messages".
func (e Endpoint) URL(route string) *url.URL {
	base := *e.BaseURL
	base.Path = cmp.Or(base.Path, "/")
	// Anthropic's base URL ends before /v1, but people often write it as OpenAI's is written.
	if strings.HasSuffix(strings.TrimRight(base.Path, "/ "), "/v1") {
		route = strings.TrimPrefix(route, "/v1")
	}
	return base.JoinPath(route)
}

// Resolve picks a base URL and a key as a pair. The provider's own key variable
// goes only to the URL in its own URL variable, or to the provider if that is unset.
func (p Provider) Resolve(config Config, env Env) (Endpoint, error) {
	env = env.withDefaults()
	same := func(a, b string) bool { return strings.TrimRight(a, "/") == strings.TrimRight(b, "/") }
	ambient := cmp.Or(strings.TrimSpace(env.Getenv(p.BaseURLEnv)), p.BaseURL)
	base, keyEnv := cmp.Or(config.BaseURL, ambient), config.APIKeyEnv
	switch {
	case keyEnv == "" && same(base, ambient):
		keyEnv = p.APIKeyEnv
	case keyEnv != "" && keyEnv != p.APIKeyEnv && config.BaseURL == "" && !same(ambient, p.BaseURL):
		return Endpoint{}, fault.New(fault.Usage, "apiKeyEnv is set without baseUrl while %s is set, so it is unclear where that key may go", p.BaseURLEnv).
			WithHint("set baseUrl beside apiKeyEnv")
	}
	address, err := parseURL(base)
	if err != nil {
		return Endpoint{}, err
	}
	endpoint := Endpoint{BaseURL: address, KeyEnv: keyEnv}
	if keyEnv != "" {
		endpoint.Key, err = readKey(env, keyEnv, config.APIKeyEnv != "" || same(base, p.BaseURL))
	}
	return endpoint, err
}

func readKey(env Env, name string, required bool) (string, error) {
	key := strings.TrimSpace(env.Getenv(name))
	if key == "" && required {
		if strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") != "" {
			// The key itself may have been put where its variable's name belongs.
			return "", fault.New(fault.Usage, "the variable that apiKeyEnv names is not set").WithHint("apiKeyEnv takes the name of a variable, not a key")
		}
		return "", fault.New(fault.Usage, "%s is not set", name).WithHint("set it to your API key, in the environment or in .env")
	}
	if !isHeaderValue(key) {
		return "", fault.New(fault.Usage, "%s holds a line break or another character that no key has", name).WithHint("copy the key again")
	}
	return key, nil
}

func isHeaderValue(value string) bool {
	return !strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' })
}

func parseURL(text string) (*url.URL, error) {
	address, err := url.Parse(text)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, fault.New(fault.Usage, "%q is not an http:// or https:// URL", SafeSpec(text))
	}
	return address, nil
}

// connect completes the options from the config, and notes every secret that goes to the server.
func (s *setup) connect(options remote.Options, key string) (*remote.Client, error) {
	s.secrets = s.secrets.With(key).With(secret.InURL(options.URL)...).With(secret.InEnviron(s.env.Environ)...)
	for name, template := range s.Headers {
		var unset string
		value := os.Expand(template, func(variable string) string {
			value := strings.TrimSpace(s.env.Getenv(variable))
			if value == "" {
				unset = variable
			} else if secret.IsName(variable) || len(value) >= shortestUnnamedSecret {
				s.secrets = s.secrets.With(value)
			}
			return value
		})
		if unset != "" {
			return nil, fault.New(fault.Usage, "%s is not set, and the %s header needs it", unset, name)
		}
		if !isHeaderValue(value) {
			return nil, fault.New(fault.Usage, "the %s header may hold only printable ASCII", name)
		}
		if secret.IsName(name) {
			s.secrets = s.secrets.With(value[strings.LastIndex(value, " ")+1:])
		}
		options.Header.Set(name, value)
	}
	for name, value := range s.Params {
		if text, isText := value.(string); isText && secret.IsName(name) {
			s.secrets = s.secrets.With(text)
		}
	}
	var err error
	if options.StallTimeout, err = s.ParseStallTimeout(); err != nil {
		return nil, err
	}
	options.Secrets, options.Retries = s.secrets, s.env.Retries
	options.Stateful = options.Stateful && !s.Idempotent
	options.Account = s.env.Ledger.Account(s.ModelName())
	return remote.New(options), nil
}

func bearer(key string) http.Header {
	if key == "" {
		return http.Header{}
	}
	return http.Header{"Authorization": {"Bearer " + key}}
}

func anthropicHeader(key string) http.Header {
	header := http.Header{"Anthropic-Version": {"2023-06-01"}}
	if key != "" {
		header.Set("X-Api-Key", key)
	}
	return header
}
