package group

import (
	"strings"
	"testing"
)

func TestAnIntroductionToAnotherListenerSaysSo(t *testing.T) {
	dialler, greeting := Introduce("a", "old", "secret", []byte("one"))
	ends := []*Introduction{AwaitIntroduction("new", "secret", []byte("two")), dialler}
	var err error
	for turn := 0; greeting != nil; turn++ {
		greeting, err = ends[turn%2].Next(greeting)
	}
	if err == nil || !strings.Contains(err.Error(), "now belongs to another member") {
		t.Fatalf("the dialler has been told: %v", err)
	}
}
