package config

import (
	"fmt"
	"regexp"
	"strings"
)

// References are filled in after parsing, value by value, so that a comment
// needs no variable and a variable cannot add YAML.
const reference = `\$\{([A-Za-z_][A-Za-z0-9_]*)(:-[^{}\n]*)?\}`

var (
	anyReference     = regexp.MustCompile(reference)
	leadingReference = regexp.MustCompile("^" + reference)

	// U+FDD0 and U+FDD1 are noncharacters, which Unicode keeps for internal use.
	hideBraces = strings.NewReplacer("{", "\uFDD0", "}", "\uFDD1")
	showBraces = strings.NewReplacer("\uFDD0", "{", "\uFDD1", "}")
)

// maskReferences hides the braces of each reference from the YAML parser, so
// that [${A}] and {key: ${A}} need no quotes.
func maskReferences(text string) string {
	return anyReference.ReplaceAllStringFunc(text, hideBraces.Replace)
}

// expand fills in ${NAME} and ${NAME:-default}, and turns $${ into ${.
func expand(text string, env Environment) (string, error) {
	var out strings.Builder
	for {
		at := strings.Index(text, "${")
		if at < 0 {
			return out.String() + text, nil
		}
		if at > 0 && text[at-1] == '$' {
			out.WriteString(text[:at] + "{")
			text = text[at+2:]
			continue
		}
		match := leadingReference.FindStringSubmatch(text[at:])
		if match == nil {
			return "", fmt.Errorf("%.40q is neither ${NAME} nor ${NAME:-default}; write $${ for a plain ${", text[at:])
		}
		value, set := env(match[1])
		if fallback, ok := strings.CutPrefix(match[2], ":-"); ok && value == "" {
			value = fallback
		} else if !set {
			return "", fmt.Errorf("the variable %s is not set; set it, or write ${%[1]s:-default}", match[1])
		}
		out.WriteString(text[:at] + value)
		if out.Len() > maxExpandedBytes {
			return "", errExpansion
		}
		text = text[at+len(match[0]):]
	}
}
