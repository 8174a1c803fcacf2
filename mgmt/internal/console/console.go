// Package console holds the files of the web console, and serves them from the binary.
//
// They are the same for everybody and tell nothing of the broker, so they need no login.
package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"
)

// policy lets the page load its own files and call its own broker. With no policy
// of Trusted Types, no string can become markup or code, whatever a script does with it.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"frame-ancestors 'none'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

const prefix = "/console/"

//go:embed assets
var assets embed.FS

// contentTypes has the kinds of file that are served. Package mime would ask
// the system, and Windows' registry often calls a script plain text.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".mjs":  "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
	".png":  "image/png",
	".ico":  "image/x-icon",
}

// A File is one of the console's.
type File struct {
	contentType, etag string
	content           []byte
}

// files is by the path of the URL.
var files = sync.OnceValue(func() map[string]*File {
	found := map[string]*File{}
	_ = fs.WalkDir(assets, "assets", func(name string, _ fs.DirEntry, _ error) error { // What is embedded can be read.
		contentType, served := contentTypes[path.Ext(name)]
		if !served {
			return nil
		}
		content, _ := assets.ReadFile(name)
		sum, at := sha256.Sum256(content), prefix+strings.TrimPrefix(name, "assets/")
		if at == prefix+"index.html" {
			at = "/"
		}
		found[at] = &File{contentType, `"` + base64.RawURLEncoding.EncodeToString(sum[:12]) + `"`, content}
		return nil
	})
	return found
})

// Find returns the file at a URL's path, or nil. The page is at "/", and the rest under "/console/".
func Find(urlPath string) *File { return files()[urlPath] }

// ServeHTTP answers a GET or a HEAD.
func (f *File) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Type", f.contentType)
	header.Set("Content-Security-Policy", policy)
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	// A browser asks each time, so it never mixes the files of two versions.
	header.Set("Cache-Control", "no-cache")
	header.Set("ETag", f.etag)
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(f.content))
}
