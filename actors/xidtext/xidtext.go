// Package xidtext spells an Xid, the same for the Go client as for an operator.
package xidtext

import (
	"fmt"
	"strconv"
)

// Format writes FORMAT.GLOBAL.BRANCH, in which any byte but a letter, a digit
// or a hyphen is _ and two hex digits. That needs no quoting in a URL or a shell.
// The format is unsigned, so that the text cannot be taken for a flag.
func Format(format int32, global, branch string) string {
	text := strconv.AppendUint(nil, uint64(uint32(format)), 10)
	for _, part := range []string{global, branch} {
		text = append(text, '.')
		for _, b := range []byte(part) {
			if 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9' || b == '-' {
				text = append(text, b)
			} else {
				text = fmt.Appendf(text, "_%02x", b)
			}
		}
	}
	return string(text)
}
