package actors

import (
	"cmp"
	"encoding/json"
	"errors"
	"hash/fnv"
	"maps"
	"slices"
	"strings"

	"github.com/troupemq/troupe/actors/filter"
	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/supervision"
)

// maxTombstones is how many deletions the catalogue remembers for members that are away.
const maxTombstones = 10_000

// A catalogue has the latest word on each address and queue that the members keep. Its keys are those of
// [addressAt] and [queueAt]. What a member has under a key is its instance.
type catalogue struct {
	records    map[string]*record
	tombstones int
	// forgotten is the version of the newest tombstone that has had to go.
	forgotten uint64

	// touched are the keys to reconcile.
	touched map[string]bool
	// unsettled has what keeps an instance from being as it should, by key. They are tried again if revisit is set, which retry does.
	unsettled                 map[string]string
	revisit, conflictsChanged bool
	retry                     supervision.Timer
	// counting has the queues that are being asked whether they are empty.
	counting map[*queueInfo]bool
}

func addressAt(name string) string { return "a/" + name }
func queueAt(name string) string   { return "q/" + name }
func nameAt(key string) string     { return key[2:] }
func isQueueKey(key string) bool   { return key[0] == 'q' }

func isCatalogueKey(key string) bool {
	return (strings.HasPrefix(key, "a/") || strings.HasPrefix(key, "q/")) && checkDeclarable(nameAt(key)) == nil
}

// A definition is all that the instances of an address or a queue have in common. Its JSON is stored, and goes between members.
type definition struct {
	// Address is empty for an address. Topic is about that of a queue.
	Address  string   `json:"address,omitempty"`
	Topic    bool     `json:"topic,omitempty"`
	Filter   string   `json:"filter,omitempty"`
	Naming   naming   `json:"naming,omitempty"`
	NoLocal  uint64   `json:"noLocal,omitempty"`
	Durable  bool     `json:"durable,omitempty"`
	Declared bool     `json:"declared,omitempty"`
	JNDI     []string `json:"jndi,omitempty"`
}

// isKept reports whether it lasts until it is deleted, and not just while it is used.
func (f *definition) isKept() bool { return f != nil && (f.Declared || f.Topic && f.Durable) }

// isLike reports whether an instance of f can become one of other by a change of its traits or its filter.
func (f *definition) isLike(other *definition) bool {
	return f.Address == other.Address && f.Topic == other.Topic && f.Naming == other.Naming && f.NoLocal == other.NoLocal && f.Durable == other.Durable
}

// isSame leaves out the traits, which have no bearing on messages.
func (f *definition) isSame(other *definition) bool {
	return f.isLike(other) && f.Filter == other.Filter
}

func (f *definition) equals(other *definition) bool {
	return f != nil && other != nil && f.isSame(other) && f.Declared == other.Declared && slices.Equal(f.JNDI, other.JNDI)
}

// An edition is one version of what a key stands for. With no definition it is a tombstone.
type edition struct {
	// Version is a time in milliseconds, and 16 random bits. That of a use is the tombstone's that it has outlived.
	Version uint64 `json:"version,omitempty"`
	// Ends is the version of the last subscription of this name that somebody has knowingly ended.
	Ends       uint64      `json:"ends,omitempty"`
	Definition *definition `json:"definition,omitempty"`
	// IfUnused marks a tombstone that ends no subscription but where it is empty and unused.
	IfUnused bool `json:"ifUnused,omitempty"`
}

// A record is an edition as a member stores it.
type record struct {
	edition
	// Since is the last version that the instance here has been brought in line with.
	Since uint64 `json:"since,omitempty"`
	// Held is the fingerprint that the instance then had, or 0 unless it is kept. Any other means a change that was made here.
	Held uint64 `json:"held,omitempty"`
}

func asJSON(value any) string {
	encoded, _ := json.Marshal(value) // Nothing in these types can fail.
	return string(encoded)
}

func decodeEdition(key, value string) (l edition, valid bool) {
	if !isCatalogueKey(key) || json.Unmarshal([]byte(value), &l) != nil {
		return l, false
	}
	f := l.Definition
	if f == nil || !isQueueKey(key) {
		return l, true
	}
	_, err := filter.Compile(f.Filter)
	isPlain := f.Address == nameAt(key)
	return l, err == nil && nameProblem(f.Address) == "" && f.Naming <= shared && (!isPlain || !f.Topic) && (f.Topic || !isPattern(f.Address))
}

func (t *table) addRecord(key string, value []byte) error {
	if _, valid := decodeEdition(key, string(value)); !valid {
		return errors.New("it is not an edition of the catalogue")
	}
	t.records[key] = new(record)
	return json.Unmarshal(value, t.records[key])
}

func (d *directory) restoreCatalogue() {
	c := d.cluster
	c.catalogue = catalogue{records: d.recovered.records, touched: map[string]bool{}, unsettled: map[string]string{}, counting: map[*queueInfo]bool{}}
	for key, r := range c.records { // Any order: it only marks and counts them
		if c.touch(key); r.Definition == nil {
			c.tombstones++
		}
	}
}

// touch is a hook for whatever may have changed under key.
func (c *fellowship) touch(key string) {
	if c != nil && isCatalogueKey(key) {
		c.touched[key] = true
	}
}

// instanceAt returns nil if there is none, or if it is not clustered.
func (d *directory) instanceAt(key string) (_ *definition, id journal.Holder) {
	if !isQueueKey(key) {
		if n := d.names[nameAt(key)]; n != nil && n.clustered && (n.topic || n.declared) {
			return &definition{Topic: n.topic, Declared: n.declared, JNDI: n.jndi}, 0
		}
		return nil, 0
	}
	q := d.queues[nameAt(key)]
	if q == nil || !q.isClustered() {
		return nil, 0
	}
	return &definition{q.address, q.ofTopic, q.filter.String(), q.naming, q.noLocal, q.id != 0, q.declared, q.jndi}, q.id
}

func (d *directory) fingerprintAt(key string) uint64 {
	f, id := d.instanceAt(key)
	if !f.isKept() {
		return 0
	}
	hash := fnv.New64a()
	_, _ = hash.Write(append(appendNumbers(nil, uint64(id)), asJSON(f)...)) // It cannot fail.
	return hash.Sum64() | 1
}

// list replaces the edition of key.
func (d *directory) list(key string, l edition) *record {
	c := d.cluster
	r := c.records[key]
	if r == nil {
		r = new(record)
		c.records[key] = r
	} else if r.Definition == nil {
		c.tombstones--
	}
	if r.edition = l; l.Definition == nil {
		c.tombstones++
	}
	c.touch(key)
	d.storeRecord(key, r)
	return r
}

func (d *directory) storeRecord(key string, r *record) {
	d.entries = append(d.entries, journal.Entry{Key: catalogueKey + key, Value: []byte(asJSON(r))})
}

// amend gives key a version that beats all that this member knows of.
func (d *directory) amend(ctx *supervision.Context, key string, f *definition) *record {
	return d.list(key, d.nextEdition(ctx, key, f, false))
}

func (d *directory) nextEdition(ctx *supervision.Context, key string, f *definition, ifUnused bool) edition {
	last := cmp.Or(d.cluster.records[key], new(record))
	millis := max(uint64(max(ctx.Now().UnixMilli(), 0)), last.Version>>16+1)
	l := edition{Version: millis<<16 | ctx.Random()&0xffff, Ends: last.Ends, Definition: f, IfUnused: ifUnused}
	if f == nil && !ifUnused {
		l.Ends = last.Version
	}
	return l
}

// noteInStep records that the instance of key is as r wants it.
func (d *directory) noteInStep(key string, r *record) {
	if held := d.fingerprintAt(key); r.Since != r.Version || r.Held != held {
		r.Since, r.Held = r.Version, held
		d.storeRecord(key, r)
	}
}

// uphold makes the instance of key the latest word.
func (d *directory) uphold(ctx *supervision.Context, key string) {
	f, _ := d.instanceAt(key)
	d.noteInStep(key, d.amend(ctx, key, f))
}

// bury comes before a deletion that a client or an operator has asked for. A crash between the two leaves that to the next start.
func (d *directory) bury(ctx *supervision.Context, key string) { d.buryAs(ctx, key, false) }

func (d *directory) buryAs(ctx *supervision.Context, key string, ifUnused bool) {
	if d.cluster == nil {
		return
	}
	if f, _ := d.instanceAt(key); f == nil || f.Naming == shared && !f.Durable {
		return
	}
	d.noteLocalChange(ctx, key)
	d.list(key, d.nextEdition(ctx, key, nil, ifUnused))
	d.journal.Post(&journal.Append{Entries: d.entries, Lazy: true})
	d.entries = nil
}

func (d *directory) noteLocalChange(ctx *supervision.Context, key string) {
	f, _ := d.instanceAt(key)
	switch r, held := d.cluster.records[key], d.fingerprintAt(key); {
	case r == nil && held == 0, r != nil && r.Held == held:
	case held == 0:
		r.Held = 0
		d.storeRecord(key, r)
	case r != nil && f.equals(r.Definition):
		d.noteInStep(key, r)
	default:
		d.uphold(ctx, key)
	}
}

// mergeEdition keeps the later version, and whatever either says has ended.
func (d *directory) mergeEdition(key, value string) {
	c := d.cluster
	theirs, valid := decodeEdition(key, value)
	if !valid {
		return
	}
	r := c.records[key]
	if r == nil {
		if theirs.Definition != nil && len(c.records)-c.tombstones < MaxDestinations || theirs.Definition == nil && theirs.Version > c.forgotten {
			d.list(key, theirs)
		}
		return
	}
	merged := r.edition
	if cmp.Or(cmp.Compare(theirs.Version, r.Version), strings.Compare(asJSON(theirs.Definition), asJSON(r.Definition))) > 0 {
		merged = theirs
	}
	if merged.Ends = max(theirs.Ends, r.Ends); merged != r.edition {
		d.list(key, merged)
	}
}

// forgetTombstones lets an eighth more gather, so that it seldom has to sort them.
func (d *directory) forgetTombstones() {
	c := d.cluster
	if c.tombstones <= maxTombstones+maxTombstones/8 {
		return
	}
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(c.records)), func(key string) bool { return c.records[key].Definition != nil })
	slices.SortStableFunc(keys, func(a, b string) int { return cmp.Compare(c.records[a].Version, c.records[b].Version) })
	for _, key := range keys[:len(keys)-maxTombstones] {
		c.forgotten = max(c.forgotten, c.records[key].Version)
		delete(c.records, key)
		d.entries = append(d.entries, journal.Entry{Key: catalogueKey + key})
		c.touch(key)
	}
	c.tombstones = maxTombstones
}
