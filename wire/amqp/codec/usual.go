package codec

import "encoding/binary"

// Every message has a transfer and a header, and nearly all clients write those with a few
// short scalars. Such a list is checked and read here in one pass. Any other is left to [Check] and [Decode].

// A usualField has a number, 1 for true, or for a binary where the last byte of its size lies.
type usualField struct {
	n   uint32
	set bool
}

// readUsual fills fields, which are zero, from the list that starts data. It returns the list's length, or 0 unless
// that is well formed and each field is null or of its kind.
func readUsual(data []byte, d Descriptor, want []Kind, fields []usualField) (sizeBytes int) {
	var at, end, count int
	switch {
	case len(data) < 4 || data[0] != codeDescribed || data[1] != codeSmallUlong || Descriptor(data[2]) != d:
		return 0
	case data[3] == codeList0:
		return 4
	case data[3] == codeList8 && len(data) >= 6:
		at, end, count = 6, 5+int(data[4]), int(data[5])
	case data[3] == codeList32 && len(data) >= 12 && binary.BigEndian.Uint64(data[4:])&^0xff_0000_00ff == 0:
		at, end, count = 12, 8+int(data[7]), int(data[11])
	default:
		return 0
	}
	if end > len(data) || count > len(want) {
		return 0
	}
	for i, kind := range want[:count] {
		if at >= end {
			return 0
		}
		code, n, left := data[at], uint32(0), end-at
		switch {
		case code == codeNull:
			at++
			continue
		case kinds[code] != kind:
			return 0
		case code == codeFalse || code == codeUint0:
			at++
		case code == codeTrue:
			at, n = at+1, 1
		case (code == codeSmallUint || code == codeUbyte) && left >= 2:
			at, n = at+2, uint32(data[at+1])
		case code == codeUint && left >= 5:
			at, n = at+5, binary.BigEndian.Uint32(data[at+1:])
		case code == codeBinary8 && left >= 2:
			at, n = at+2+int(data[at+1]), uint32(at+1)
		case code == codeBinary32 && left >= 5 && binary.BigEndian.Uint32(data[at+1:]) <= 0xff:
			at, n = at+5+int(data[at+4]), uint32(at+4)
		default:
			return 0
		}
		fields[i] = usualField{n, true}
	}
	if at != end {
		return 0
	}
	return end
}

var (
	// The last is batchable, which nobody reads.
	usualTransfer = [...]Kind{Unsigned, Unsigned, Binary, Unsigned, Boolean, Boolean, Null, Null, Boolean, Boolean, Boolean}
	usualHeader   = [...]Kind{Boolean, Unsigned, Unsigned, Boolean, Unsigned}
)

// ReadUsual is [Frame.Performative] and [Transfer.Decode] in one, for t that is zero. If it reports false, t still is, and those have the verdict.
func (t *Transfer) ReadUsual(body []byte) (payload []byte, ok bool) {
	var f [len(usualTransfer)]usualField
	n := readUsual(body, DescribesTransfer, usualTransfer[:], f[:])
	if n == 0 || !f[0].set {
		return nil, false
	}
	if f[2].set {
		t.Tag = body[f[2].n+1:][:body[f[2].n]]
	}
	t.Handle, t.ID, t.Format = f[0].n, Optional{f[1].n, f[1].set}, Optional{f[3].n, f[3].set}
	t.Settled, t.More, t.Resume, t.Aborted = f[4].n != 0, f[5].n != 0, f[8].n != 0, f[9].n != 0
	return body[n:], true
}

// readUsual takes a whole section. It changes h only if it reports true.
func (h *Header) readUsual(section Value) bool {
	var f [len(usualHeader)]usualField
	if n := readUsual(section, HeaderSection, usualHeader[:], f[:]); n == 0 || n != len(section) || f[1].n > 0xff {
		return false
	}
	h.Durable, h.Priority, h.TTLMillis, h.FirstAcquirer, h.DeliveryCount = f[0].n != 0, uint8(f[1].n), f[2].n, f[3].n != 0, f[4].n
	if !f[1].set {
		h.Priority = DefaultPriority
	}
	return true
}
