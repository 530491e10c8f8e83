export PATH := $(CURDIR)/.tools/bin:$(CURDIR)/.tools/rust/bin:$(CURDIR)/.ci/tools/node_modules/.bin:$(PATH)
export CGO_ENABLED := 0
SHELL := bash

TARGETS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
# For code that is thrown away.
QUICKLY := -gcflags='all=-N -l -dwarf=false'

.PHONY: bench bench-peers build tools test test-live lint cross

build:
	go build -o bin/ ./cmd/...

tools:
	bash .ci/install

# With CI set, a test that lacks a tool fails rather than skips.
# Many tests run the binary, whose sources Go does not count when it caches their results.
test: tools build
	CI=true go test -count=1 -timeout 14m ./...

# Slow tests against real counterparts: a local language model, S3, release archives.
test-live: tools build
	bash .ci/install live
	CI=true WASMEVAL_LIVE=1 go test -count=1 -timeout 60m -run Live ./...

# About eight minutes, on Linux. BENCH takes flags; see docs/performance.md.
bench: tools build
	go build -o bin/ ./engine/bench
	bin/bench $(BENCH)

bench-peers:
	bash engine/bench/peers/install .tools/peers

lint: tools
	golangci-lint run ./...
	GOOS=wasip1 GOARCH=wasm go vet ./guest-sdk/go/...
	for project in guest-sdk/ts engine/view hostfns/agent/internal/node; do tsc --noEmit -p $$project || exit; done
	oxlint --deny-warnings guest-sdk engine hostfns evals
	for manifest in $$(git ls-files '*/Cargo.toml'); do \
		cargo fmt --check --manifest-path $$manifest && \
		CARGO_TARGET_DIR=bin/clippy cargo clippy --quiet --manifest-path $$manifest --target wasm32-unknown-unknown -- -D warnings || exit; \
	done
	ruff check --quiet --no-cache .
	mypy --strict --ignore-missing-imports --cache-dir bin/mypy evals/agents
	shellcheck engine/bench/peers/install .ci/run .ci/completions .ci/install .ci/fetch-model hostfns/sandbox/*.bash

cross: build
	go vet ./...
	for target in $(filter-out $(shell go env GOOS)/$(shell go env GOARCH),$(TARGETS)); do \
		echo "build and vet $$target"; \
		export GOOS=$${target%/*} GOARCH=$${target#*/}; \
		go build $(QUICKLY) ./... && go vet $(QUICKLY) ./... || exit; \
	done
