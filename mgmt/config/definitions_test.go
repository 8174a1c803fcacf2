package config

import (
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/ops"
	"github.com/troupemq/troupe/supervision/seeded"
)

const (
	someHash          = "$2a$04$abcdefghijklmnopqrstuuabcdefghijklmnopqrstuvwxyz01234"
	definitionsSample = `memory_limit: 64MiB
users:
  - {name: shop, password: "${SHOP_PASSWORD}", roles: [orders], max_connections: 5, max_queues: unlimited}
  - {name: till, password_hash: ` + someHash + `, certificate: "CN=till,O=Shop", roles: orders}
permissions:
  - {match: "orders.#", role: orders, create: true, read: true, write: true}    # also manage
addresses:
  - {name: orders.new, routing: multicast, jndi: [orders]}
queues:
  - {name: billing, address: orders.new, filter: "amount > 0"}
  - {name: 007, durable: no}
settings:
  - {match: "orders.#", alert_depth: 1000, alert_age: 5m}
  - {match: orders.new, alert_depth: 0, alert_age: none}
rules: []
bridges:
  - {name: hq, queue: outbox, url: "troupes://shop:${SHOP_PASSWORD}@hq.example:5672", to: inbox, pull: true, server_name: hq}
profiles:
  - {name: batch, users: [shop], producer_max_rate: 100, consumer_window: 1MiB, client_id: c, block_on_ack: false}
`
)

func read(text string, env variables) (File, error) {
	return ReadDocument("f", strings.NewReader(text), env.lookup)
}

func TestDefinitions(t *testing.T) {
	got, err := read(definitionsSample, sampleVariables)
	want := File{Options: []string{"memory_limit"}, Document: &admin.Document{
		Users: []admin.UserSpec{
			{Name: "shop", Password: "s3cret", Roles: []string{"orders"}, MaxConnections: 5},
			{Name: "till", PasswordHash: someHash, Certificate: "CN=till,O=Shop", Roles: []string{"orders"}},
		},
		Permissions: []admin.Permission{{PermissionID: admin.PermissionID{Role: "orders", Match: "orders.#"}, Rights: admin.Rights{Create: true, Read: true, Write: true}}},
		Addresses:   []admin.AddressSpec{{Name: "orders.new", Routing: "multicast", JNDI: []string{"orders"}}},
		Queues:      []admin.QueueSpec{{Name: "billing", Address: "orders.new", Filter: "amount > 0"}, {Name: "007", Durable: new(false)}},
		Settings:    []Setting{{Match: "orders.#", AlertDepth: 1000, AlertAge: 5 * time.Minute}, {Match: "orders.new", AlertDepth: None, AlertAge: None}},
		Bridges:     []admin.BridgeSpec{{Name: "hq", Queue: "outbox", URL: "troupes://shop:s3cret@hq.example:5672", To: "inbox", Pull: true, ServerName: "hq"}},
		Profiles:    []admin.Profile{{Name: "batch", Users: []string{"shop"}, ProducerMaxRate: 100, ConsumerWindow: 1 << 20, ClientID: "c", BlockOnAck: new(false)}},
	}}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestMistakesInDefinitionsHaveTheirLines(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"queus: []", `f:1: unknown key "queus"; did you mean "queues"?`},
		{"queues:\n- name: a\n  fliter: b", `f:3: unknown key "fliter"; did you mean "filter"?`},
		{"users:\n- {name: a, password: b, role: [c]}", `f:2: unknown key "role"; did you mean "roles"?`},
		{"users:\n- {name: a, pasword: b}", `f:2: unknown key "pasword"; did you mean "password"?`},
		{"queues:\n- name: a\n  filter: b >\n  durable: true", "f:3: filter: invalid filter: at position 4"},
		{"queues:\n- filter: b > 1\n  name: a..b", "f:3: name: invalid name"},
		{"queues:\n- name: a\n  address: /b", "f:3: address: invalid name"},
		{"queues:\n- name: a\n  address: #", "f:3: address: the value is empty"},
		{"queues:\n- name: a\n  durable: true\n  temporary: true", "f:4: temporary: "},
		{"queues:\n- name: a\n- name: a", `f:3: queues: name "a" is already on line 2`},
		{"queues:\n- orders", `f:2: expected lines of "key: value"`},
		{"queues:\n- filter: a > 1", "f:2: the queue has no name"},
		{"queues:\n- name: a\naddresses:\n- name: a", `"a" is a topic`},
		{"queues:\n- {name: a, jndi: x}\nprofiles:\n- name: p\n  jndi: [x]", `f:5: jndi: invalid value: the JNDI name "x" is given twice`},
		{"addresses:\n- {name: a, routing: fanout}", `f:2: routing: "fanout" is not one of`},
		{"users:\n- name: a\n  roles: [r]", "no way to log in"},
		{"users:\n- name: a\n  roles: ['']\n  password: p", "f:3: roles: invalid name"},
		{"users:\n- name: a\n  roles: r, s\n  password: p", "f:3: roles: write a list in brackets"},
		{"users:\n- name: a\n  password: ~", "f:3: password: the value is empty"},
		{"users:\n- name: a\n  password_hash: x\n  roles: [r]", "f:3: password_hash: invalid value: a password hash is bcrypt's"},
		{"users:\n- name: a\n  password: " + strings.Repeat("x", 73), "f:3: password: invalid value: the password of the user \"a\" has more than 72"},
		{"users:\n- {name: a, certificate: c}\n- name: b\n  certificate: c", "f:4: certificate: "},
		{"users:\n- {name: a, certificate: c, max_queues: -2}", "f:2: max_queues: "},
		{"permissions:\n- {match: a, read: true}", "f:2: the permission has no role"},
		{"permissions:\n- {match: a, role: r, read: false}", "gives no right"},
		{"profiles:\n- name: p\n  consumer_window: 5\n  ack_batch: 1", "f:3: consumer_window: invalid value: a window"},
		{"profiles:\n- name: p\n  producer_max_rate: NaN", "f:3: producer_max_rate: "},
		{"\nrules:\n- {name: big}", `f:3: name: invalid value: the rule "big" needs "from"`},
		{"rules:\n- {name: a, from: x, to: y}\n- name: b\n  from: y\n  to: x", `f:5: to: invalid value: the rule "b" would make a cycle`},
		{"bridges: [{name: hq}]", `the bridge "hq" has no queue`},
		{"bridges:\n- name: hq\n  queue: a\n  url: http://u:p@h\n  to: b", "f:4: url: invalid value: the URL has no known scheme"},
	} {
		_, err := read(c.text, nil)
		wantError(t, err, c.want)
	}
}

func TestAPasswordIsTakenAsWritten(t *testing.T) {
	awkward := ` a$b #c ${D} $${E} "f", {g}: ` + "\t\n"
	for written, want := range map[string]string{
		"007": "007", "yes": "yes", "True": "True", "1_000": "1_000", "0x1F": "0x1F", "1.50": "1.50", "+1e3": "+1e3", ".inf": ".inf", "'null'": "null",
		`" a  b "`: " a  b ", "pa$$word": "pa$$word", "a#b": "a#b", "a\tb": "a\tb", "a:b": "a:b", "$${A}": "${A}", "${P}": awkward, "'${P}'": awkward, "${UNSET:-007}": "007",
	} {
		for _, text := range []string{"users:\n- name: a\n  password: " + written + "\n", "users: [{password: " + written + ", name: a}]"} {
			if file, err := read(text, variables{"P": awkward}); err != nil || file.Document.Users[0].Password != want {
				t.Errorf("%q: got %+v, %v", text, file.Document, err)
			}
		}
	}
}

func TestNoErrorRepeatsAPassword(t *testing.T) {
	const secret = "xyzzy"
	var texts []string
	for _, slip := range []string{
		"password: *S", "password: !S", "password: >S", "password: |S", "password: \"S", "password: 'S", "password: [S", "password: {S: S}", "password: @S", "password: ${S S",
		`password: "\qS"`, "password S", "password=S", "pasword: S", "password_hash: S", "password: " + strings.Repeat("S", 20),
		"password: S, password: S", "password: '${V}', max_queues: '${V}'", "password: p, max_queues: '${DB_PASSWORD}'", "password: '${V}', roles: ['${V} ']",
	} {
		texts = append(texts, "users:\n- {name: a, "+slip+"}")
		if !strings.Contains(slip, ", ") {
			texts = append(texts, "users:\n- name: a\n  "+slip+"\n")
		}
	}
	texts = append(texts, "users:\n- password:S", "users:\n- name: a\n  password:S", "users:\n- password: S: S",
		"users: [{name: a, password: p,S}]", "users: [{name: a, password: p,S,S}]", "journal: mysql://u:S@h/d", "journal: host=h password=S", "cluster_secret: [S]", "http: https://u:S@h/",
		"listen: ['${V}']\nusers: [{name: a, password: '${V}'}]", "users: [{name: '${V}', password: '${V}', max_queues: 1, roles: ['']}]",
		"users: [{name: a, password: &p S}]\nlog_level: *p", "bridges: [{url: 'troupe://u:S@h'}]")
	for _, text := range texts {
		text = strings.ReplaceAll(strings.ReplaceAll(text, "S", secret), "PAxyzzyxyzzy", "PASS")
		if _, err := read(text, variables{"V": secret, "DB_PASSWORD": secret}); err == nil || strings.Contains(err.Error(), secret) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestSetBeatsTheEnvironment(t *testing.T) {
	want := defaults()
	want.Data = "a=b,c-env"
	wantConfig(t, want, variables{"A": "env", "B": "env"}, "--set", "A=first", "--set", "A=a=b,c", "--config", writeFile(t, "data: ${A}-${B}"))
	wantError(t, (&Variables{[]string{"A=", "xyzzy"}}).Check(), "--set number 2 is not NAME=VALUE")
}

func TestEveryOptionButTheLogLevelAndTheSitesNeedsARestart(t *testing.T) {
	for _, o := range options {
		next := defaults()
		changes := func(text string) bool {
			next = defaults()
			return o.apply(&next, []string{text}) == nil && !reflect.DeepEqual(next, defaults())
		}
		if !slices.ContainsFunc([]string{"a:1", "true", "1MB", "1s", "file", "json", "warn", "50", "a=http://a", "a=a:1"}, changes) {
			t.Fatalf("no value here changes %s", o.name)
		}
		want := slices.DeleteFunc([]string{o.key()}, func(key string) bool { return key == "log_level" || strings.HasPrefix(key, "site") })
		if got := defaults().NeedRestart(next); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

var awkwardText = rapid.Custom(func(t *rapid.T) string {
	pieces := rapid.OneOf(rapid.StringN(1, 2, -1), rapid.SampledFrom([]string{
		"$", "${", "${A}", "${A:-", "$${", "{", "}", "[", "]", ",", ": ", " #", " ", "  ", `"`, "'", `\`, `\n`, "\n", "\t", "\r", "a", "-", "---", "<<", "~", "null", "No", "007",
		"\uFDD0", "\uFDD1", "\uFEFF", "\u00A0", "\u2028", "\u202E", "\U0001F600", "\U000E0001", "é", "&", "!", "|", ">", "%", "@", "`", "?", ".", "/",
	}))
	return strings.Join(rapid.SliceOfN(pieces, 1, 4).Draw(t, "pieces"), "")
})

// fill gives a field a value of its type, which need not be legal.
func fill(t *rapid.T, name string, v reflect.Value) {
	switch v.Interface().(type) {
	case string:
		text := awkwardText.Draw(t, name)
		v.SetString(rapid.SampledFrom(map[bool][]string{
			true:  {text, text + ".#", "a = '" + strings.ReplaceAll(text, "'", "''") + "'\n\tOR b"},
			false: {"anycast", "drop-oldest", "disconnect", someHash},
		}[!slices.Contains([]string{"Routing", "WhenFull", "WhenAckOverdue", "PasswordHash"}, name)]).Draw(t, name))
	case []string:
		v.Set(reflect.ValueOf(rapid.SliceOfN(awkwardText, 1, 3).Draw(t, name)))
	case bool:
		v.SetBool(true)
	case *bool:
		v.Set(reflect.ValueOf(new(rapid.Bool().Draw(t, name))))
	case float64:
		v.SetFloat(rapid.OneOf(rapid.Just[float64](None), rapid.Float64Range(0, 2), rapid.Float64Range(0, 1e9)).Draw(t, name))
	default:
		v.SetInt(rapid.OneOf(rapid.Int64Range(-1, 5), rapid.Int64Range(1, math.MaxInt64)).Draw(t, name) * rapid.SampledFrom([]int64{1, 1, 1000, 1 << 20}).Draw(t, "unit"))
	}
}

// legalDocument tries a value in every field of every item, and keeps those that a broker would take.
func legalDocument(t *rapid.T) admin.Document {
	d := admin.Document{
		Users: []admin.UserSpec{{Name: "u", Certificate: "c"}}, Addresses: []admin.AddressSpec{{Name: "a"}}, Queues: []admin.QueueSpec{{Name: "q"}, {Name: "r"}},
		Permissions: []admin.Permission{{PermissionID: admin.PermissionID{Role: "r", Match: "#"}, Rights: admin.Rights{Read: true}}},
		Settings:    []Setting{{Match: "#"}}, Profiles: []admin.Profile{{Name: "p"}},
	}
	for _, list := range reflect.ValueOf(&d).Elem().Fields() {
		for i := range list.Len() {
			for _, f := range reflect.VisibleFields(list.Type().Elem()) {
				if f.Anonymous || rapid.IntRange(0, 3).Draw(t, "skip "+strconv.Itoa(i)) == 3 {
					continue
				}
				value := list.Index(i).FieldByIndex(f.Index)
				before := reflect.ValueOf(value.Interface())
				if fill(t, f.Name, value); ops.CheckDocument(&d) != nil {
					value.Set(before)
				}
			}
		}
	}
	return d
}

func TestWhatIsFormattedReadsBackTheSame(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		want := legalDocument(t)
		text := Format(want)
		got, err := read(text, variables{"A": "filled in"})
		if err != nil {
			t.Fatalf("%v in:\n%s", err, text)
		}
		if diff := cmp.Diff(&want, got.Document, cmpopts.EquateEmpty()); diff != "" {
			t.Fatalf("%s in:\n%s", diff, text)
		}
		if strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !strconv.IsPrint(r) }) {
			t.Fatalf("not printable: %q", text)
		}
	})
}
