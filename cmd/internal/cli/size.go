package cli

import (
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/troupemq/troupe/mgmt/config"
)

// sizeFlag is a flag that takes a number of bytes, such as 64MiB.
type sizeFlag int64

func (s *sizeFlag) Set(text string) error {
	size, err := config.ParseSize(text)
	*s = sizeFlag(size)
	return err
}

func (s *sizeFlag) String() string {
	if *s == 0 {
		return "0" // So that the help shows no default.
	}
	return strings.NewReplacer(".0 ", "", " ", "").Replace(humanize.IBytes(uint64(*s)))
}

func (s *sizeFlag) Type() string { return "size" }
