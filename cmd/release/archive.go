package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"io/fs"
	"slices"
	"strings"
)

// archive has one folder, named as itself.
func (r *release) archive(t target, c contents) (file, error) {
	name := fmt.Sprintf("troupe_%s_%s_%s", r.version[1:], t.os, t.arch)
	files := append([]file{
		{path: "LICENSE", data: c.licence}, {path: "THIRD-PARTY-NOTICES", data: c.notices},
		{path: "completions/troupe.bash", data: c.bash}, {path: "completions/_troupe", data: c.zsh},
		{path: "completions/troupe.fish", data: c.fish}, {path: "completions/troupe.ps1", data: c.powerShell},
	}, slices.Concat(c.manual, under("man/", c.manPages))...)
	if t.os == "windows" {
		data, err := r.zipOf(under(name+"/", append(files, file{"troupe.exe", c.program, true})))
		return file{path: name + ".zip", data: data}, err
	}
	data, err := r.tarballOf(under(name+"/", append(files, file{"troupe", c.program, true})))
	return file{path: name + ".tar.gz", data: data}, err
}

// under also sorts them.
func under(prefix string, files []file) []file {
	files = slices.SortedFunc(slices.Values(files), func(a, b file) int { return strings.Compare(a.path, b.path) })
	for i := range files {
		files[i].path = prefix + files[i].path
	}
	return files
}

func (f file) mode() fs.FileMode {
	if f.executable {
		return 0o755
	}
	return 0o644
}

// tarballOf gives each folder an entry before its files, as dpkg requires.
func (r *release) tarballOf(files []file) ([]byte, error) {
	var out bytes.Buffer
	w, seen := tar.NewWriter(&out), map[string]bool{}
	begin := func(kind byte, path string, mode fs.FileMode, size int) error {
		return w.WriteHeader(&tar.Header{
			Typeflag: kind, Name: path, Mode: int64(mode), Size: int64(size), ModTime: r.time, Uname: "root", Gname: "root", Format: tar.FormatGNU,
		})
	}
	for _, f := range files {
		for i, letter := range f.path {
			if dir := f.path[:i+1]; letter == '/' && !seen[dir] {
				seen[dir] = true
				if err := begin(tar.TypeDir, dir, 0o755, 0); err != nil {
					return nil, err
				}
			}
		}
		if err := begin(tar.TypeReg, f.path, f.mode(), len(f.data)); err != nil {
			return nil, err
		}
		if _, err := w.Write(f.data); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return gzipped(out.Bytes(), gzip.DefaultCompression), err
}

func (r *release) zipOf(files []file) ([]byte, error) {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, f := range files {
		header := &zip.FileHeader{Name: f.path, Method: zip.Deflate, Modified: r.time}
		header.SetMode(f.mode())
		entry, err := w.CreateHeader(header)
		if err != nil {
			return nil, err
		}
		if _, err := entry.Write(f.data); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return out.Bytes(), err
}

// gzipped cannot fail: its levels are constants, and it writes to memory.
func gzipped(data []byte, level int) []byte {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, level)
	_, _ = w.Write(data)
	_ = w.Close()
	return out.Bytes()
}
