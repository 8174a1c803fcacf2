package codec

// The format codes. The high four bits give a value's width.
const (
	codeDescribed  = 0x00
	codeNull       = 0x40
	codeTrue       = 0x41
	codeFalse      = 0x42
	codeUint0      = 0x43
	codeUlong0     = 0x44
	codeList0      = 0x45
	codeUbyte      = 0x50
	codeByte       = 0x51
	codeSmallUint  = 0x52
	codeSmallUlong = 0x53
	codeSmallInt   = 0x54
	codeSmallLong  = 0x55
	codeBool       = 0x56
	codeUshort     = 0x60
	codeShort      = 0x61
	codeUint       = 0x70
	codeInt        = 0x71
	codeFloat      = 0x72
	codeChar       = 0x73
	codeDecimal32  = 0x74
	codeUlong      = 0x80
	codeLong       = 0x81
	codeDouble     = 0x82
	codeTimestamp  = 0x83
	codeDecimal64  = 0x84
	codeDecimal128 = 0x94
	codeUUID       = 0x98
	codeBinary8    = 0xa0
	codeString8    = 0xa1
	codeSymbol8    = 0xa3
	codeBinary32   = 0xb0
	codeString32   = 0xb1
	codeSymbol32   = 0xb3
	codeList8      = 0xc0
	codeMap8       = 0xc1
	codeList32     = 0xd0
	codeMap32      = 0xd1
	codeArray8     = 0xe0
	codeArray32    = 0xf0

	// wide turns the code of a value with a size of one byte into that with four.
	wide = 0x10
)

// A Kind is a family of types that one method of [Value] reads.
type Kind uint8

// The kinds.
const (
	Invalid Kind = iota
	Null
	Boolean
	Unsigned
	Signed
	Floating
	Decimal
	Character
	Timestamp
	Identifier
	Binary
	String
	Symbolic
	List
	Map
	Array
	Described
)

var kinds = [256]Kind{
	codeDescribed: Described, codeNull: Null,
	codeTrue: Boolean, codeFalse: Boolean, codeBool: Boolean,
	codeUint0: Unsigned, codeUlong0: Unsigned, codeUbyte: Unsigned, codeSmallUint: Unsigned, codeSmallUlong: Unsigned,
	codeUshort: Unsigned, codeUint: Unsigned, codeUlong: Unsigned,
	codeByte: Signed, codeSmallInt: Signed, codeSmallLong: Signed, codeShort: Signed, codeInt: Signed, codeLong: Signed,
	codeFloat: Floating, codeDouble: Floating,
	codeDecimal32: Decimal, codeDecimal64: Decimal, codeDecimal128: Decimal,
	codeChar: Character, codeTimestamp: Timestamp, codeUUID: Identifier,
	codeBinary8: Binary, codeBinary32: Binary, codeString8: String, codeString32: String, codeSymbol8: Symbolic, codeSymbol32: Symbolic,
	codeList0: List, codeList8: List, codeList32: List, codeMap8: Map, codeMap32: Map, codeArray8: Array, codeArray32: Array,
}

// By the high four bits of a code: the width of a value that has a fixed one, or else of its size.
var (
	fixedWidths = [16]uint8{0x5: 1, 0x6: 2, 0x7: 4, 0x8: 8, 0x9: 16}
	sizeWidths  = [16]uint8{0xa: 1, 0xb: 4, 0xc: 1, 0xd: 4, 0xe: 1, 0xf: 4}
)

// scalarSizes has, for the code of a scalar with a fixed width, the length of its encoding; and for one with a size of one byte, shortSized.
var scalarSizes = func() (sizes [256]uint8) {
	for code := codeNull; code < codeBinary32; code++ {
		switch {
		case kinds[code] == Invalid:
		case code < codeBinary8:
			sizes[code] = 1 + fixedWidths[code>>4]
		default:
			sizes[code] = shortSized
		}
	}
	return sizes
}()

const shortSized = 0xff

// A Descriptor says what a described value is.
type Descriptor uint64

// The descriptors that this package knows.
const (
	// Undescribed is that of a value with no descriptor, or one that is an unknown symbol.
	Undescribed Descriptor = 0

	DescribesOpen        Descriptor = 0x10
	DescribesBegin       Descriptor = 0x11
	DescribesAttach      Descriptor = 0x12
	DescribesFlow        Descriptor = 0x13
	DescribesTransfer    Descriptor = 0x14
	DescribesDisposition Descriptor = 0x15
	DescribesDetach      Descriptor = 0x16
	DescribesEnd         Descriptor = 0x17
	DescribesClose       Descriptor = 0x18
	describesError       Descriptor = 0x1d

	Received Descriptor = 0x23
	Accepted Descriptor = 0x24
	Rejected Descriptor = 0x25
	Released Descriptor = 0x26
	Modified Descriptor = 0x27
	Declared Descriptor = 0x33

	describesSource        Descriptor = 0x28
	describesTarget        Descriptor = 0x29
	DeleteOnClose          Descriptor = 0x2b
	describesCoordinator   Descriptor = 0x30
	DescribesDeclare       Descriptor = 0x31
	DescribesDischarge     Descriptor = 0x32
	describesTransactional Descriptor = 0x34

	DescribesMechanisms Descriptor = 0x40
	DescribesInit       Descriptor = 0x41
	DescribesChallenge  Descriptor = 0x42
	DescribesResponse   Descriptor = 0x43
	DescribesOutcome    Descriptor = 0x44

	HeaderSection                Descriptor = 0x70
	DeliveryAnnotationsSection   Descriptor = 0x71
	AnnotationsSection           Descriptor = 0x72
	PropertiesSection            Descriptor = 0x73
	ApplicationPropertiesSection Descriptor = 0x74
	DataSection                  Descriptor = 0x75
	SequenceSection              Descriptor = 0x76
	ValueSection                 Descriptor = 0x77
	FooterSection                Descriptor = 0x78

	NoLocalFilter  Descriptor = 0x0000468C00000003
	SelectorFilter Descriptor = 0x0000468C00000004
)

var descriptorsByName = map[string]Descriptor{
	"amqp:open:list": DescribesOpen, "amqp:begin:list": DescribesBegin, "amqp:attach:list": DescribesAttach,
	"amqp:flow:list": DescribesFlow, "amqp:transfer:list": DescribesTransfer, "amqp:disposition:list": DescribesDisposition,
	"amqp:detach:list": DescribesDetach, "amqp:end:list": DescribesEnd, "amqp:close:list": DescribesClose,
	"amqp:error:list": describesError,

	"amqp:received:list": Received, "amqp:accepted:list": Accepted, "amqp:rejected:list": Rejected,
	"amqp:released:list": Released, "amqp:modified:list": Modified, "amqp:declared:list": Declared,

	"amqp:source:list": describesSource, "amqp:target:list": describesTarget, "amqp:delete-on-close:list": DeleteOnClose,
	"amqp:coordinator:list": describesCoordinator, "amqp:declare:list": DescribesDeclare,
	"amqp:discharge:list": DescribesDischarge, "amqp:transactional-state:list": describesTransactional,

	"amqp:sasl-mechanisms:list": DescribesMechanisms, "amqp:sasl-init:list": DescribesInit,
	"amqp:sasl-challenge:list": DescribesChallenge, "amqp:sasl-response:list": DescribesResponse,
	"amqp:sasl-outcome:list": DescribesOutcome,

	"amqp:header:list": HeaderSection, "amqp:delivery-annotations:map": DeliveryAnnotationsSection,
	"amqp:message-annotations:map": AnnotationsSection, "amqp:properties:list": PropertiesSection,
	"amqp:application-properties:map": ApplicationPropertiesSection, "amqp:data:binary": DataSection,
	"amqp:amqp-sequence:list": SequenceSection, "amqp:amqp-value:*": ValueSection, "amqp:value:*": ValueSection,
	"amqp:footer:map": FooterSection,

	"apache.org:no-local-filter:list": NoLocalFilter, "apache.org:selector-filter:string": SelectorFilter,
}
