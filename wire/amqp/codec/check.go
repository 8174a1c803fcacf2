package codec

import (
	"encoding/binary"

	"github.com/troupemq/troupe/actors/fault"
)

// MaxDepth bounds the nesting of lists, maps, arrays and described values.
const MaxDepth = 100

var (
	errTruncated = fault.New(fault.Protocol, "an AMQP value is longer than what holds it")
	errCount     = fault.New(fault.Protocol, "an AMQP list, map or array has a count that does not agree with its size")
	errTooDeep   = fault.New(fault.LimitExceeded, "AMQP values are nested more than %d deep", MaxDepth)
)

func unknownCode(code byte) *fault.Error {
	return fault.New(fault.Protocol, "0x%02x is the code of no AMQP type", code)
}

// measure reads what follows a code: the width of the size, and the length of
// the content. It reports false if data is too short to tell.
func measure(code byte, data []byte) (sizeWidth int, contentBytes int64, ok bool) {
	switch sizeWidth = int(sizeWidths[code>>4]); {
	case sizeWidth == 0:
		return 0, int64(fixedWidths[code>>4]), true
	case len(data) < sizeWidth:
		return 0, 0, false
	case sizeWidth == 1:
		return 1, int64(data[0]), true
	}
	return 4, int64(binary.BigEndian.Uint32(data)), true
}

// scalarBytes is the quick way past most values: the length of the first, if that
// is a short scalar and all there, and so well formed. For any other it is 0.
func scalarBytes(data []byte) (n int) {
	if len(data) == 0 {
		return 0
	}
	if n = int(scalarSizes[data[0]]); n == shortSized && len(data) > 1 {
		n = 2 + int(data[1])
	}
	if n > len(data) {
		return 0
	}
	return n
}

// cut splits the content of a value whose code has been read from what follows it.
func cut(code byte, data []byte) (content, rest []byte, ok bool) {
	sizeWidth, contentBytes, ok := measure(code, data)
	if !ok || contentBytes > int64(len(data)-sizeWidth) {
		return nil, nil, false
	}
	end := sizeWidth + int(contentBytes)
	return data[sizeWidth:end], data[end:], true
}

// counted splits the content of a list, map or array into its count and its items.
func counted(code byte, content []byte) (count int64, items []byte, ok bool) {
	width, count, ok := measure(code, content)
	return count, content[width:], ok
}

// Check returns the first value in data, if that is well formed at every depth.
// The work is in proportion to its length.
func Check(data []byte) (v Value, rest []byte, err *fault.Error) {
	if rest, err = check(data, 0); err != nil {
		return nil, nil, err
	}
	return Value(data[:len(data)-len(rest)]), rest, nil
}

func check(data []byte, depth int) (rest []byte, err *fault.Error) {
	code, data, depth, err := checkConstructor(data, depth)
	if err != nil {
		return nil, err
	}
	return checkContent(code, data, depth)
}

func checkConstructor(data []byte, depth int) (code byte, rest []byte, within int, err *fault.Error) {
	for ; len(data) > 0; depth++ {
		switch code = data[0]; {
		case kinds[code] == Invalid:
			return 0, nil, 0, unknownCode(code)
		case code != codeDescribed:
			return code, data[1:], depth, nil
		case depth >= MaxDepth:
			return 0, nil, 0, errTooDeep
		}
		if n := scalarBytes(data[1:]); n > 0 {
			data = data[1+n:]
		} else if data, err = check(data[1:], depth+1); err != nil {
			return 0, nil, 0, err
		}
	}
	return 0, nil, 0, errTruncated
}

func checkContent(code byte, data []byte, depth int) (rest []byte, err *fault.Error) {
	content, rest, ok := cut(code, data)
	switch {
	case !ok:
		return nil, errTruncated
	case code < codeList8:
		return rest, nil
	case depth >= MaxDepth:
		return nil, errTooDeep
	}
	count, items, ok := counted(code, content)
	switch {
	case !ok || kinds[code] == Map && count%2 != 0:
		return nil, errCount
	case kinds[code] == Array:
		return rest, checkElements(count, items, depth+1)
	}
	for ; count > 0; count-- {
		if n := scalarBytes(items); n > 0 {
			items = items[n:]
		} else if items, err = check(items, depth+1); err != nil {
			return nil, err
		}
	}
	if len(items) > 0 {
		return nil, errCount
	}
	return rest, nil
}

func checkElements(count int64, items []byte, depth int) *fault.Error {
	if count == 0 && len(items) == 0 {
		return nil // Some encoders give an empty array no type.
	}
	code, items, depth, err := checkConstructor(items, depth)
	if err != nil {
		return err
	}
	if sizeWidths[code>>4] == 0 { // Elements may have no width, so they are not walked.
		if count*int64(fixedWidths[code>>4]) != int64(len(items)) {
			return errCount
		}
		return nil
	}
	for ; count > 0; count-- {
		if items, err = checkContent(code, items, depth); err != nil {
			return err
		}
	}
	if len(items) > 0 {
		return errCount
	}
	return nil
}
