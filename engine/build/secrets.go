package build

import (
	"bytes"
	"path"
	"slices"
	"strings"
)

var (
	secretNames = []string{
		".env", ".env.*", "*.env", ".envrc", ".dev.vars", "wasmeval.yaml",
		".git", ".hg", ".svn", ".git-credentials", ".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".htpasswd",
		".ssh", ".aws", ".azure", ".gnupg", ".kube", ".docker",
		"*.pem", "*.key", "*.p12", "*.pfx", "*.jks", "*.keystore", "*.ppk", "*.tfstate",
		"id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", "credentials", "credentials.json", "credentials.toml",
	}
	secretTemplates = []string{".env.example", ".env.sample", ".env.template"}
)

func isSecret(name string) bool {
	name = strings.ToLower(name)
	return !slices.Contains(secretTemplates, name) && slices.ContainsFunc(secretNames, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

func hasSecretPart(name string) bool { return slices.ContainsFunc(strings.Split(name, "/"), isSecret) }

// isPrivateKey knows a key under any name: a PEM file, or a cloud service
// account. A data set may quote a key, so only a file that is one counts.
func isPrivateKey(data []byte) bool {
	const largestKeyFile = 16 << 10
	if len(data) > largestKeyFile || !bytes.Contains(data, []byte("PRIVATE KEY-----")) {
		return false
	}
	return bytes.HasPrefix(bytes.TrimSpace(data), []byte("-----BEGIN ")) || bytes.Contains(data, []byte(`"private_key"`))
}
