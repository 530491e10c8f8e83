// Package promises holds no code, only evidence. Its tests put the real binary
// to hostile packs, projects, run folders and text, replay runs on another CPU,
// and open the files that every format version wrote.
package promises
