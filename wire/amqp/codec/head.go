package codec

import "github.com/troupemq/troupe/actors/fault"

// DefaultPriority is that of a message which names none.
const DefaultPriority = 4

// A Header is the section that says how to deliver a message.
type Header struct {
	Durable       bool
	Priority      uint8
	TTLMillis     uint32
	FirstAcquirer bool
	DeliveryCount uint32
}

func (*Header) descriptor() Descriptor { return HeaderSection }

func (h *Header) fields(f *fields) {
	f.bool(&h.Durable)
	f.ubyte(&h.Priority, DefaultPriority)
	f.uint(&h.TTLMillis)
	f.bool(&h.FirstAcquirer)
	f.uint(&h.DeliveryCount)
}

// Properties is the section of a message's standard properties. Its texts are
// left encoded, since few are read.
type Properties struct {
	ID                           Value
	UserID                       []byte
	To, Subject, ReplyTo         Value
	CorrelationID                Value
	ContentType, ContentEncoding Value
	ExpiresMillis, CreatedMillis int64
	GroupID                      Value
	GroupSequence                Optional
	ReplyToGroupID               Value
}

func (*Properties) descriptor() Descriptor { return PropertiesSection }

func (p *Properties) fields(f *fields) {
	f.value(&p.ID)
	f.binary(&p.UserID)
	f.value(&p.To)
	f.value(&p.Subject)
	f.value(&p.ReplyTo)
	f.value(&p.CorrelationID)
	f.value(&p.ContentType)
	f.value(&p.ContentEncoding)
	f.timestamp(&p.ExpiresMillis)
	f.timestamp(&p.CreatedMillis)
	f.value(&p.GroupID)
	f.optional(&p.GroupSequence)
	f.value(&p.ReplyToGroupID)
}

// A Head is the sections of a message that come before its body.
type Head struct {
	sections [DataSection - HeaderSection]Value
	// SizeBytes is their length together.
	SizeBytes int
}

// Section returns one of them whole, or null.
func (h *Head) Section(d Descriptor) Value { return h.sections[d-HeaderSection] }

// Map returns the content of a section that is one.
func (h *Head) Map(d Descriptor) Value {
	_, content := h.Section(d).Described()
	return content
}

// Header checks the section, and has the defaults if that is absent.
func (h *Head) Header() (header Header, err *fault.Error) {
	v := h.Section(HeaderSection)
	if v == nil {
		return Header{Priority: DefaultPriority}, nil
	}
	if header.readUsual(v) {
		return header, nil
	}
	if _, err := check(v, 0); err != nil {
		return header, err
	}
	f := reading(v, HeaderSection)
	header.fields(&f)
	return header, f.err
}

// Properties fills in p, which is zero, unless the section is absent.
func (h *Head) Properties(p *Properties) *fault.Error {
	v := h.Section(PropertiesSection)
	if v == nil {
		return nil
	}
	f := reading(v, PropertiesSection)
	p.fields(&f)
	return f.err
}

// Split finds the sections at the start of a message, in a time that does not
// depend on their content. It stops at the body. If it stops short of that,
// needBytes is a length that the message must at least have to go on.
func (h *Head) Split(message []byte) (needBytes int64, err *fault.Error) {
	for *h = (Head{}); ; {
		rest := message[h.SizeBytes:]
		d, descriptorBytes, err := sectionStart(rest)
		switch {
		case err != nil:
			return 0, err
		case d >= DataSection:
			return 0, nil
		case descriptorBytes == 0 || descriptorBytes == len(rest):
			return int64(len(message)) + 1, nil
		case h.Section(d) != nil:
			return 0, fault.New(fault.Protocol, "a message has two sections with the descriptor 0x%x", uint64(d))
		}
		code, want := rest[descriptorBytes], Map
		if d == HeaderSection || d == PropertiesSection {
			want = List
		}
		if kinds[code] != want && (want == List || code != codeNull) {
			return 0, wrongSection(d)
		}
		sizeWidth, contentBytes, ok := measure(code, rest[descriptorBytes+1:])
		end := int64(descriptorBytes+1+sizeWidth) + contentBytes
		if !ok || end > int64(len(rest)) {
			return max(int64(h.SizeBytes)+end, int64(len(message))+1), nil
		}
		h.sections[d-HeaderSection] = rest[:end]
		h.SizeBytes += int(end)
	}
}

// Check is [Check] for every section but that of [Head.Header].
func (h *Head) Check() *fault.Error {
	for _, section := range h.sections[1:] {
		if section != nil {
			if _, err := check(section, 0); err != nil {
				return err
			}
		}
	}
	return nil
}

func wrongSection(d Descriptor) *fault.Error {
	return fault.New(fault.Protocol, "the section with the descriptor 0x%x holds the wrong type", uint64(d))
}

// maxDescriptorBytes is more than any section's descriptor takes.
const maxDescriptorBytes = 48

var errNoSection = fault.New(fault.Protocol, "a message holds something that is no section")

// sectionStart reads the descriptor of a section. Its length is 0 if data is too short to tell.
func sectionStart(data []byte) (d Descriptor, sizeBytes int, err *fault.Error) {
	switch {
	case len(data) > 0 && data[0] != codeDescribed:
		return 0, 0, errNoSection
	case len(data) < 3:
		return 0, 0, nil
	case data[1] == codeSmallUlong:
		d, sizeBytes = Descriptor(data[2]), 3
	default:
		name, _ := Next(data[1:min(len(data), maxDescriptorBytes)])
		if name == nil && len(data) < maxDescriptorBytes {
			return 0, 0, nil
		}
		d, sizeBytes = descriptorOf(name), 1+len(name)
	}
	if d < HeaderSection || d > FooterSection {
		return 0, 0, errNoSection
	}
	return d, sizeBytes, nil
}
