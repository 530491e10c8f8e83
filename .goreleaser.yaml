version: 2
project_name: wasmeval

before:
  hooks:
    - bash .ci/completions

builds:
  - &build
    id: wasmeval
    main: ./cmd/wasmeval
    binary: wasmeval
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/wasmeval/wasmeval/engine.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - <<: *build
    id: wasmeval-cluster
    main: ./cmd/wasmeval-cluster
    binary: wasmeval-cluster

# The names have no version, so that a link to the latest release's file never changes.
archives:
  - name_template: "wasmeval_{{ .Os }}_{{ .Arch }}"
    formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - LICENSE
      - README.md
      - CHANGELOG.md
      - docs/*
      - src: bin/completions/*
        dst: completions
        strip_parent: true

checksum:
  name_template: checksums.txt

changelog:
  disable: true
