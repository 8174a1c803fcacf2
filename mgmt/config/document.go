package config

import (
	"errors"
	"fmt"
	"slices"

	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/ops"
)

// A documentReader fills a document from the lists of a file.
type documentReader struct {
	admin.Document
	sections []sectionReader
}

type sectionReader interface {
	field() field
	describe() FileKey
	// blame finds the line of a mistake in one of its items. check tries the whole document again.
	blame(m *ops.Mistake, check func() error) error
}

func (d *documentReader) fields() (fields []field) {
	for _, s := range d.sections {
		fields = append(fields, s.field())
	}
	return fields
}

// check has the operations' own rules judge the document, so that they exist once.
func (d *documentReader) check() error {
	check := func() error { return ops.CheckDocument(&d.Document) }
	err := check()
	if m, found := errors.AsType[*ops.Mistake](err); found {
		return d.sections[slices.IndexFunc(d.sections, func(s sectionReader) bool { return s.field().key == m.Section })].blame(m, check)
	}
	return err
}

// A section is one list of the file, whose items are each a T.
type section[T any] struct {
	key, noun string
	list      *[]T
	fields    func(*T) []field
	// The first so many fields name an item, and are required.
	naming int
	items  []*node
}

func (s *section[T]) field() field { return field{s.key, s.read} }

func (s *section[T]) read(value *node) error {
	naming := s.fields(new(T))[:s.naming]
	if value.kind != sequence && !value.empty() {
		return value.errorf(`%s: expected a list; start each %s with "- %s:"`, s.key, s.noun, naming[0].key)
	}
	s.items = value.items
	lines := map[[2]string]int{}
	for _, item := range s.items {
		var one T
		if err := readFields(item, s.fields(&one)); err != nil {
			return err
		}
		var name [2]string
		for i, f := range naming {
			given := item.valueOf(f.key)
			if given == nil || given.empty() {
				return item.errorf("the %s has no %s; add one", s.noun, f.key)
			}
			name[i] = given.text
		}
		if line, seen := lines[name]; seen {
			first := item.valueOf(naming[0].key)
			return first.refuse(s.key, fmt.Errorf("%s %.300q is already on line %d; join the two", naming[0].key, first.text, line))
		}
		*s.list, lines[name] = append(*s.list, one), item.line
	}
	return nil
}

// blame picks the last key without which the mistake would be another, or none.
func (s *section[T]) blame(m *ops.Mistake, check func() error) error {
	item, one := s.items[m.Index], &(*s.list)[m.Index]
	for _, f := range slices.Backward(s.fields(one)) {
		value := item.valueOf(f.key)
		if value == nil {
			continue
		}
		without := &node{kind: mapping, entries: slices.DeleteFunc(slices.Clone(item.entries), func(e entry) bool { return e.value == value && e.name() == f.key })}
		*one = *new(T)
		_ = readFields(without, s.fields(one)) // It has been read before.
		if err := check(); err == nil || err.Error() != m.Error() {
			value.secret = value.secret || item.valueOf(s.fields(one)[0].key).secret // The message may have the item's name.
			return value.refuse(f.key, m.Err)
		}
	}
	return item.refuse(s.key, m.Err)
}

func (n *node) valueOf(key string) *node {
	if i := slices.IndexFunc(n.entries, func(e entry) bool { return e.name() == key }); i >= 0 {
		return n.entries[i].value
	}
	return nil
}
