package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/zstd"
	"gocloud.dev/blob"
	"gocloud.dev/blob/fileblob"
	"gocloud.dev/blob/s3blob"

	"github.com/wasmeval/wasmeval/engine/config"
	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/hostfns/fault"
	"github.com/wasmeval/wasmeval/hostfns/wire"
)

// A run's blobs are named ID.pack.wasm and ID.KIND.RANDOM.zst, which holds JSON values.
const (
	jobKind    = ".job."
	batchKind  = ".batch."
	packSuffix = ".pack.wasm"
	// A folder lists unfinished blobs too, but under another suffix.
	jsonSuffix = ".zst"
)

// job is what a submitter asks of the workers, who trust none of it.
type job struct {
	Run     string         `json:"run"`
	Pack    string         `json:"pack"`
	Request config.Request `json:"request"`
	// Header is nil while the run is being planned.
	Header *store.Header `json:"header,omitzero"`
	// Seqs are the attempts to make.
	Seqs []int `json:"seqs"`
}

// turnStarts splits Seqs into turns, the attempts that one worker must make one
// after another. It returns the index of each one's first, and then len(Seqs).
func (j *job) turnStarts() (starts []int) {
	for i, seq := range j.Seqs {
		if i == 0 || !j.Header.EarlyExit || seq/j.Header.Runs != j.Seqs[i-1]/j.Header.Runs {
			starts = append(starts, i)
		}
	}
	return append(starts, len(j.Seqs))
}

// shelf is the blob store.
type shelf struct{ *blob.Bucket }

func openShelf(ctx context.Context, place string) (*shelf, error) {
	var bucket *blob.Bucket
	address, err := url.Parse(place)
	switch {
	case place != "" && !strings.Contains(place, "://"):
		bucket, err = fileblob.OpenBucket(place, &fileblob.Options{CreateDir: true, NoTempDir: true, Metadata: fileblob.MetadataDontWrite})
	case err != nil || address.Scheme != s3blob.Scheme || address.User != nil:
		return nil, fault.New(fault.Usage, "the store must be a folder or s3://BUCKET/PREFIX, without credentials").
			WithHint("give the submitter and every worker the same --store")
	default:
		bucket, err = new(s3blob.URLOpener).OpenBucketURL(ctx, address)
		if prefix := strings.Trim(address.Path, "/"); err == nil && prefix != "" {
			bucket = blob.PrefixedBucket(bucket, prefix+"/")
		}
	}
	if err != nil {
		return nil, fault.Within("the store", err)
	}
	return &shelf{bucket}, nil
}

func (s *shelf) list(ctx context.Context, prefix string) (keys []string, err error) {
	for listing := s.List(&blob.ListOptions{Prefix: prefix}); ; {
		object, err := listing.Next(ctx)
		if errors.Is(err, io.EOF) {
			return keys, nil
		}
		if err != nil {
			return nil, err
		}
		keys = append(keys, object.Key)
	}
}

// blobWriter writes a blob of JSON values, which appears only once it is closed.
type blobWriter struct {
	key        string
	blob       *blob.Writer
	compressed *zstd.Encoder
}

func (s *shelf) create(ctx context.Context, run, kind string) (w *blobWriter, err error) {
	w = &blobWriter{key: run + kind + rand.Text() + jsonSuffix}
	if w.blob, err = s.NewWriter(ctx, w.key, &blob.WriterOptions{ContentType: "application/zstd"}); err == nil {
		w.compressed, err = zstd.NewWriter(w.blob, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20))
	}
	return w, err
}

func (w *blobWriter) write(value any) error {
	return json.MarshalWrite(w.compressed, value, wire.Options)
}

func (w *blobWriter) close() error { return errors.Join(w.compressed.Close(), w.blob.Close()) }

func (s *shelf) putJob(ctx context.Context, asked *job) (key string, err error) {
	w, err := s.create(ctx, asked.Run, jobKind)
	if err == nil {
		err = errors.Join(w.write(asked), w.close())
	}
	return w.key, fault.Within("writing to the store", err)
}

func readEach[Value any](ctx context.Context, s *shelf, key string, visit func(*Value) error) error {
	stored, err := s.NewReader(ctx, key, nil)
	if err != nil {
		return err
	}
	defer stored.Close()
	plain, err := zstd.NewReader(stored, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return err
	}
	defer plain.Close()
	for decoder := jsontext.NewDecoder(plain, wire.Options); ; {
		value := new(Value)
		if err := json.UnmarshalDecode(decoder, value); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := visit(value); err != nil {
			return err
		}
	}
}

func (s *shelf) getJob(ctx context.Context, key string) (*job, *pack.Pack, error) {
	asked := new(job)
	err := readEach(ctx, s, key, func(read *job) error {
		asked = read
		return nil
	})
	var data []byte
	if err == nil {
		data, err = s.readPack(ctx, asked.Run+packSuffix)
	}
	if err == nil && pack.DigestOf(data) != asked.Pack {
		err = errors.New("the pack there is not the one that was submitted")
	}
	if err != nil {
		return nil, nil, fault.New(fault.Usage, "reading from the store: %w", err).WithHint("give the submitter and every worker the same --store")
	}
	loaded, err := pack.Open(data)
	return asked, loaded, err
}

func (s *shelf) readPack(ctx context.Context, key string) ([]byte, error) {
	stored, err := s.NewRangeReader(ctx, key, 0, pack.MaxBytes, nil)
	if err != nil {
		return nil, err
	}
	defer stored.Close()
	return io.ReadAll(stored)
}
