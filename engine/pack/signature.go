package pack

import (
	"bytes"
	"crypto/ed25519"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/wasmeval/wasmeval/hostfns/fault"
)

const (
	keyPrefix = "ed25519:"
	// Signed ahead of the digest, so that a pack's signature is good for nothing else.
	signatureContext = "wasmeval pack signature v1\n"
	signatureBytes   = ed25519.PublicKeySize + ed25519.SignatureSize
)

// FormatKey writes a public key as it appears in manifests and configs.
func FormatKey(key ed25519.PublicKey) string {
	return keyPrefix + base64.RawURLEncoding.EncodeToString(key)
}

// ParseKey is the inverse of FormatKey.
func ParseKey(text string) (ed25519.PublicKey, bool) {
	encoded, prefixed := strings.CutPrefix(text, keyPrefix)
	key, err := base64.RawURLEncoding.Strict().DecodeString(encoded)
	return key, prefixed && err == nil && len(key) == ed25519.PublicKeySize
}

// Sign returns a signed copy of the pack, replacing any signature that it had.
func (p *Pack) Sign(key ed25519.PrivateKey) (*Pack, error) {
	public := key.Public().(ed25519.PublicKey)
	manifest := p.Manifest
	manifest.Signer = FormatKey(public)
	unsigned, err := assemble(p.Module, manifest, p.packedAssets)
	if err != nil {
		return nil, err
	}
	signature := ed25519.Sign(key, signedMessage(unsigned))
	return Open(appendSection(unsigned, signatureSection, slices.Concat([]byte(public), signature)))
}

// RequireSigner refuses a pack that none of the keys signed.
func (p *Pack) RequireSigner(keys []string) error {
	switch signer := p.Manifest.Signer; {
	case signer == "":
		return fault.New(fault.Denied, "the pack is not signed, and a signature is required").
			WithHint("ask its author for a signed copy, or sign it with `wasmeval sign`")
	case !slices.Contains(keys, signer):
		return fault.New(fault.Denied, "the pack is signed by %s, which is not a trusted key", signer).
			WithHint("if that is its author's key, pass --key %s", signer)
	}
	return nil
}

// splitSignature finds the signature from the end of the file, so that no
// change to an earlier section can hide it. The manifest's Signer guards
// against changes to the signature's own heading.
func splitSignature(data []byte) (unsigned []byte, signer string, err error) {
	blank := appendSection(nil, signatureSection, make([]byte, signatureBytes))
	start := len(data) - len(blank)
	if start < 0 || !bytes.HasPrefix(data[start:], blank[:len(blank)-signatureBytes]) {
		return data, "", nil
	}
	payload := data[len(data)-signatureBytes:]
	key, signature := ed25519.PublicKey(payload[:ed25519.PublicKeySize]), payload[ed25519.PublicKeySize:]
	if !ed25519.Verify(key, signedMessage(data[:start]), signature) {
		return nil, "", brokenSignature()
	}
	return data[:start], FormatKey(key), nil
}

func signedMessage(unsigned []byte) []byte { return []byte(signatureContext + DigestOf(unsigned)) }

func brokenSignature() error {
	return fault.New(fault.Denied, "the pack's signature is broken: the file was changed after it was signed").
		WithHint("download it again, or ask its author for a new copy")
}
