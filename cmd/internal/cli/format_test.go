package cli

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/troupemq/troupe/wire/client"
)

func TestAPropertyIsTypedOnlyIfJSONWouldWriteItSo(t *testing.T) {
	for pair, want := range map[string]any{
		"k=0": int64(0), "k=-12": int64(-12), "k=9007199254740993": int64(9007199254740993), "k=1.0": 1.0, "k=1E+2": 100.0,
		"k=true": true, "k=false": false, "k:string=true": "true", "k:string=1e999": "1e999",
		"k=": "", "k=007": "007", "k=+1": "+1", "k=1.": "1.", "k=.5": ".5", "k=0x10": "0x10", "k=1\n": "1\n",
		"k=NaN": "NaN", "k=True": "True", "k=null": "null", "k==": "=",
	} {
		if got, err := parseProperties([]string{pair}); err != nil || got["k"] != want {
			t.Errorf("%q: got %#v, %v; want %#v", pair, got, err, want)
		}
	}
	for pairs, want := range map[string]string{
		"k": "K=V", "=v": "K=V", ":string=v": "K=V", "k=1 k:string=2": "twice",
		"k=9223372036854775808": "k:string=", "k=1e999": "k:string=",
	} {
		if _, err := parseProperties(strings.Fields(pairs)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", pairs, err, want)
		}
	}
}

func TestABodyCannotCommandATerminal(t *testing.T) {
	var out bytes.Buffer
	err := formatForTerminal(&out, &client.Delivery{Message: client.Message{Body: []byte("é\t\x1b[2J\r\u009b\xff\uFFFD")}})
	if want := "é\t" + `\x1b[2J\x0d\xc2\x9b\xff` + "\uFFFD\n"; out.String() != want || err != nil {
		t.Errorf("got %q, %v", &out, err)
	}
}

func TestJSONShowsLabelsAndWhyAMessageIsDead(t *testing.T) {
	var out bytes.Buffer
	err := formatJSON(&out, &client.Delivery{
		Message: client.Message{ReplyTo: "r", CorrelationID: "c", DuplicateID: "d"}, Count: 3,
		DeadLetter: &client.DeadLetter{Queue: "q", Reason: client.ReasonPoison, Time: time.UnixMilli(5), Failures: 10},
	})
	want := `"delivery_count":3,"reply_to":"r","correlation_id":"c","dead_letter":{"queue":"q","reason":"poison","time":"1970-01-01T00:00:00.005Z","failures":10},"properties":{"_AMQ_DUPL_ID":"d"}`
	if !strings.Contains(out.String(), want) || err != nil {
		t.Errorf("got %s, %v", &out, err)
	}
}
