package ops

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/actors/xidtext"
)

// FormatXid spells xid as [xidtext.Format] does.
func FormatXid(xid actors.Xid) string { return xidtext.Format(xid.Format, xid.Global, xid.Branch) }

// ParseXid reads what [FormatXid] writes of a valid Xid, and no other spelling.
func ParseXid(text string) (actors.Xid, error) {
	if parts := strings.SplitN(strings.ReplaceAll(text, "_", "%"), ".", 3); len(parts) == 3 {
		// A part with a mistake does not come out the same again.
		format, _ := strconv.ParseUint(parts[0], 10, 32)
		global, _ := url.PathUnescape(parts[1])
		branch, _ := url.PathUnescape(parts[2])
		xid := actors.Xid{Format: int32(format), Global: global, Branch: branch}
		if global != "" && max(len(global), len(branch)) <= actors.MaxXidBytes && FormatXid(xid) == text {
			return xid, nil
		}
	}
	return actors.Xid{}, fault.New(fault.InvalidValue, "%.80q is not an Xid; copy one from the list of transactions", text)
}
