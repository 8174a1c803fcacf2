package main

import (
	"compress/gzip"
	"crypto/md5"
	"embed"
	"fmt"
	"strings"
	"time"
)

//go:embed debian
var debian embed.FS

const conffile = "etc/troupe/troupe.yaml"

func (r *release) debianFile(name string, t target, sizeKiB int) []byte {
	text, err := debian.ReadFile("debian/" + name)
	if err != nil {
		panic(err)
	}
	return []byte(strings.NewReplacer("@VERSION@", debianVersion(r.version), "@ARCH@", t.arch, "@SIZE@", fmt.Sprint(sizeKiB),
		"@MAINTAINER@", r.maintainer, "@DATE@", r.time.Format(time.RFC1123Z)).Replace(string(text)))
}

// debianVersion sorts as version does: a tilde comes before the release itself.
func debianVersion(version string) string {
	return strings.ReplaceAll(strings.Replace(version[1:], "-", "~", 1), "-", ".")
}

func (r *release) installedFiles(t target, c contents) []file {
	own := func(name string) []byte { return r.debianFile(name, t, 0) }
	files := append([]file{
		{"usr/bin/troupe", c.program, true},
		{path: conffile, data: own("troupe.yaml")},
		{path: "lib/systemd/system/troupe.service", data: own("troupe.service")},
		{path: "usr/share/bash-completion/completions/troupe", data: c.bash},
		{path: "usr/share/zsh/vendor-completions/_troupe", data: c.zsh},
		{path: "usr/share/fish/vendor_completions.d/troupe.fish", data: c.fish},
		{path: "usr/share/doc/troupe/copyright", data: own("copyright")},
		{path: "usr/share/doc/troupe/changelog.gz", data: gzipped(own("changelog"), gzip.BestCompression)},
		{path: "usr/share/doc/troupe/THIRD-PARTY-NOTICES", data: c.notices},
		{path: "usr/share/lintian/overrides/troupe", data: own("lintian-overrides")},
	}, under("usr/share/doc/troupe/", c.manual)...)
	for _, page := range c.manPages {
		files = append(files, file{path: "usr/share/man/" + page.path + ".gz", data: gzipped(page.data, gzip.BestCompression)})
	}
	return under("", files)
}

// deb is as deb(5) has it: an ar archive of a version and two tarballs.
func (r *release) deb(t target, c contents) (file, error) {
	installed := r.installedFiles(t, c)
	var sums []byte
	var sizeKiB int
	for _, f := range installed {
		if sizeKiB += (len(f.data) + 1023) / 1024; f.path != conffile {
			sums = fmt.Appendf(sums, "%x  %s\n", md5.Sum(f.data), f.path)
		}
	}
	control := []file{
		{path: "control", data: r.debianFile("control", t, sizeKiB)}, {path: "conffiles", data: []byte("/" + conffile + "\n")}, {path: "md5sums", data: sums},
	}
	for _, script := range []string{"postinst", "prerm", "postrm"} {
		control = append(control, file{script, r.debianFile(script, t, sizeKiB), true})
	}
	controlBall, err := r.tarballOf(under("./", control))
	if err != nil {
		return file{}, err
	}
	dataBall, err := r.tarballOf(under("./", installed))
	if err != nil {
		return file{}, err
	}
	deb := []byte("!<arch>\n")
	for _, member := range []file{{path: "debian-binary", data: []byte("2.0\n")}, {path: "control.tar.gz", data: controlBall}, {path: "data.tar.gz", data: dataBall}} {
		deb = fmt.Appendf(deb, "%-16s%-12d%-6d%-6d%-8s%-10d`\n%s", member.path, r.time.Unix(), 0, 0, "100644", len(member.data), member.data)
		if len(deb)%2 == 1 {
			deb = append(deb, '\n')
		}
	}
	return file{path: fmt.Sprintf("troupe_%s_%s.deb", debianVersion(r.version), t.arch), data: deb}, nil
}
