package remote

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/opencontainers/image-spec/specs-go"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry"
	oci "oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"

	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// The media types of the CNCF's Wasm OCI artifact layout.
const (
	configMediaType = "application/vnd.wasm.config.v0+json"
	layerMediaType  = "application/wasm"
)

const (
	defaultTag       = "latest"
	maxManifestBytes = 4 << 20
)

// artifactConfig has no time of creation, so that a pack's manifest is always the same.
type artifactConfig struct {
	Architecture string   `json:"architecture"`
	OS           string   `json:"os"`
	LayerDigests []string `json:"layerDigests"`
}

func (s Source) repository() (*oci.Repository, error) {
	reference, err := registry.ParseReference(s.url.Host + s.url.Path)
	if err != nil {
		return nil, fault.New(fault.Usage, "%w", err).WithHint("give oci://REGISTRY/REPOSITORY:TAG, with the repository in lower case")
	}
	client := &auth.Client{Client: newClient(), Cache: auth.NewCache(), Credential: dockerCredential}
	client.SetUserAgent("wasmeval")
	return &oci.Repository{Reference: reference, Client: client, PlainHTTP: isLoopback(s.url), MaxMetadataBytes: maxManifestBytes}, nil
}

func dockerCredential(ctx context.Context, host string) (auth.Credential, error) {
	store, err := credentials.NewStoreFromDocker(credentials.StoreOptions{})
	if err != nil {
		return auth.EmptyCredential, err
	}
	return credentials.Credential(store)(ctx, host)
}

func fetchArtifact(ctx context.Context, source Source, options Options) ([]byte, error) {
	repository, err := source.repository()
	if err != nil {
		return nil, err
	}
	// A pin is the digest of the pack itself, or of its manifest.
	data, err := []byte(nil), errdef.ErrNotFound
	if source.pin != "" {
		data, err = options.fetchFrom(ctx, repository.Blobs(), source.pin)
	}
	if errors.Is(err, errdef.ErrNotFound) {
		quiet := Options{CacheDir: options.CacheDir}
		data, err = quiet.fetchFrom(ctx, repository.Manifests(), cmp.Or(source.pin, repository.Reference.Reference, defaultTag))
	}
	if err != nil || bytes.HasPrefix(data, []byte("\x00asm")) {
		return data, err
	}
	layer, err := packLayer(data)
	if err != nil {
		return nil, err
	}
	return options.fetchFrom(ctx, repository.Blobs(), layer)
}

// fetchFrom gets a tag from the registry, or a digest from the cache if it is there.
func (o Options) fetchFrom(ctx context.Context, store registry.ReferenceFetcher, reference string) ([]byte, error) {
	if data, found := o.cached(reference); found {
		return data, nil
	}
	described, body, err := store.FetchReference(ctx, reference)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	if !isDigest(reference) {
		reference = described.Digest.String()
	}
	return o.receive(body, described.Size, reference)
}

func packLayer(encoded []byte) (digest string, err error) {
	var manifest ocispec.Manifest
	readable := len(encoded) <= maxManifestBytes && wire.Unmarshal(encoded, &manifest) == nil
	if !readable || len(manifest.Layers) != 1 || manifest.Layers[0].MediaType != layerMediaType || !isDigest(manifest.Layers[0].Digest.String()) {
		return "", fault.New(fault.Usage, "this is not a Wasm artifact, which has one layer, of type %s", layerMediaType).
			WithHint("publish packs with `wasmeval push`")
	}
	return manifest.Layers[0].Digest.String(), pack.CheckSize(manifest.Layers[0].Size)
}

// Push publishes a pack under a tag, and returns the digest of its manifest.
func Push(ctx context.Context, pushed *pack.Pack, to Source) (digest string, err error) {
	if to.url.Scheme != ociScheme || to.pin != "" {
		return "", fault.New(fault.Usage, "packs are pushed to a tag in a registry").WithHint("give oci://REGISTRY/REPOSITORY:TAG")
	}
	digest, err = push(ctx, pushed, to)
	return digest, explain(to, err)
}

func push(ctx context.Context, pushed *pack.Pack, to Source) (string, error) {
	repository, err := to.repository()
	if err != nil {
		return "", err
	}
	config, err := wire.Marshal(artifactConfig{"wasm", "wasip1", []string{pushed.Digest()}})
	if err != nil {
		return "", err
	}
	manifest := ocispec.Manifest{
		Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: ocispec.MediaTypeImageManifest,
		Layers: make([]ocispec.Descriptor, 1), Annotations: annotations(&pushed.Manifest),
	}
	if manifest.Layers[0], err = pushBlob(ctx, repository, layerMediaType, pushed.Bytes); err != nil {
		return "", err
	}
	if manifest.Config, err = pushBlob(ctx, repository, configMediaType, config); err != nil {
		return "", err
	}
	manifest.Layers[0].Annotations = map[string]string{ocispec.AnnotationTitle: to.Name() + ".wasm"}
	encoded, err := wire.Marshal(manifest)
	if err != nil {
		return "", err
	}
	described := content.NewDescriptorFromBytes(manifest.MediaType, encoded)
	return described.Digest.String(), repository.PushReference(ctx, described, bytes.NewReader(encoded), cmp.Or(repository.Reference.Reference, defaultTag))
}

func pushBlob(ctx context.Context, repository *oci.Repository, mediaType string, data []byte) (ocispec.Descriptor, error) {
	described := content.NewDescriptorFromBytes(mediaType, data)
	exists, err := repository.Blobs().Exists(ctx, described)
	if err == nil && !exists {
		err = repository.Blobs().Push(ctx, described, bytes.NewReader(data))
	}
	return described, err
}

func annotations(manifest *pack.Manifest) map[string]string {
	given := map[string]string{}
	for key, value := range map[string]string{
		ocispec.AnnotationTitle: manifest.Name, ocispec.AnnotationVersion: manifest.Version, ocispec.AnnotationDescription: manifest.Description,
	} {
		if value = strings.TrimSpace(value); value != "" {
			given[key] = value
		}
	}
	return given
}
