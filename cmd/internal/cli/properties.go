package cli

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var jsonNumber = regexp.MustCompile(`^-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?$`)

// parseProperties reads K=V and K:string=V.
func parseProperties(pairs []string) (map[string]any, error) {
	if len(pairs) == 0 {
		return nil, nil
	}
	properties := make(map[string]any, len(pairs))
	for _, pair := range pairs {
		key, text, found := strings.Cut(pair, "=")
		key, isText := strings.CutSuffix(key, ":string")
		if !found || key == "" {
			return nil, fmt.Errorf("--property %q is not K=V or K:string=V", pair)
		}
		if _, repeated := properties[key]; repeated {
			return nil, fmt.Errorf("--property %q is given twice; keep one", key)
		}
		var value any = text
		if !isText {
			var err error
			if value, err = parseValue(text); err != nil {
				return nil, fmt.Errorf("--property %s does not fit a number of 64 bits; write %s:string=%s for text", pair, key, text)
			}
		}
		properties[key] = value
	}
	return properties, nil
}

func parseValue(text string) (any, error) {
	switch {
	case text == "true" || text == "false":
		return text == "true", nil
	case !jsonNumber.MatchString(text):
		return text, nil
	case strings.ContainsAny(text, ".eE"):
		return strconv.ParseFloat(text, 64)
	}
	return strconv.ParseInt(text, 10, 64)
}
