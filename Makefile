export PATH := $(CURDIR)/.tools/bin:$(CURDIR)/.tools/rust/bin:$(CURDIR)/.ci/tools/node_modules/.bin:$(PATH)
export CGO_ENABLED := 0
SHELL := bash

TARGETS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64

.PHONY: build tools test test-live lint cross

build:
	go build -o bin/ ./cmd/...

tools:
	bash .ci/install

# With CI set, a test that lacks a tool fails rather than skips.
test: tools build
	CI=true go test -timeout 14m ./...

lint: tools
	golangci-lint run ./...

cross:
	for target in $(TARGETS); do echo "vet $$target"; GOOS=$${target%/*} GOARCH=$${target#*/} go vet ./... || exit; done
