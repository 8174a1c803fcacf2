package netconn

import (
	"bytes"
	"testing"
)

func TestReadBufferFollowsTheLoad(t *testing.T) {
	var buffer readBuffer
	sizeAfter := func(reads, availableBytes int) int {
		available := make([]byte, availableBytes)
		for range reads {
			if _, err := buffer.read(bytes.NewReader(available)); err != nil {
				t.Fatal(err)
			}
		}
		return len(buffer.bytes)
	}
	if size := sizeAfter(1000, 100); size != 4<<10 {
		t.Errorf("a quiet connection has a buffer of %d bytes", size)
	}
	if size := sizeAfter(10, 1<<20); size != 256<<10 {
		t.Errorf("a busy connection has a buffer of %d bytes", size)
	}
	if size := sizeAfter(1000, 100); size != 4<<10 {
		t.Errorf("a connection that is quiet again has a buffer of %d bytes", size)
	}
}
