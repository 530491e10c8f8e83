package view

import (
	"path/filepath"
	"strconv"
	"sync"

	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/hostfns/fault"
)

// Runs lists the run folders to show, in order. A server asks again and again,
// so that new runs appear.
type Runs func() ([]string, error)

// catalog gives each run folder a key for links, so that no request names a path.
type catalog struct {
	list Runs

	mutex   sync.Mutex
	keys    map[string]string
	dirs    map[string]string
	indexes map[string]*index
}

func newCatalog(list Runs) *catalog {
	return &catalog{list: list, keys: map[string]string{}, dirs: map[string]string{}, indexes: map[string]*index{}}
}

// listedRun is one line of the list of runs. It has a Header or a Problem.
type listedRun struct {
	Key     string        `json:"key"`
	Header  *store.Header `json:"header,omitzero"`
	Problem string        `json:"problem,omitempty"`
}

func (c *catalog) refresh() (keys []string, err error) {
	dirs, err := c.list()
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, dir := range dirs {
		if absolute, err := filepath.Abs(dir); err == nil {
			dir = absolute
		}
		if c.keys[dir] == "" {
			key := filepath.Base(dir)
			for n := 2; c.dirs[key] != ""; n++ {
				key = filepath.Base(dir) + "-" + strconv.Itoa(n)
			}
			c.keys[dir], c.dirs[key] = key, dir
		}
		keys = append(keys, c.keys[dir])
	}
	return keys, err
}

func (c *catalog) runs() ([]listedRun, error) {
	keys, err := c.refresh()
	listed := make([]listedRun, len(keys))
	for i, key := range keys {
		listed[i].Key = key
		if x, err := c.open(key); err != nil {
			listed[i].Problem = err.Error()
		} else {
			listed[i].Header = &x.header
		}
	}
	return listed, err
}

// open returns a run's index, or a new one if another run has taken its folder.
func (c *catalog) open(key string) (*index, error) {
	dir := c.dir(key)
	if dir == "" {
		if _, err := c.refresh(); err != nil {
			return nil, err
		}
		if dir = c.dir(key); dir == "" {
			return nil, fault.New(fault.Usage, "there is no run called %q", key)
		}
	}
	run, err := store.Open(dir)
	if err != nil {
		return nil, err
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if x := c.indexes[key]; x == nil || !x.header.Started.Equal(run.Header.Started) {
		c.indexes[key] = newIndex(run)
	}
	return c.indexes[key], nil
}

func (c *catalog) dir(key string) string {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.dirs[key]
}
