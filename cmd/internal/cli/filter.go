package cli

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/troupemq/troupe/actors/filter"
)

// checkFilter shows a mistake with a caret under it.
func checkFilter(flag, text string) error {
	_, err := filter.Compile(text)
	mistake, found := errors.AsType[*filter.Error](err)
	if !found {
		return err
	}
	const contextChars = 38 // On each side, to fit 80 columns.
	chars := []rune(strings.Map(func(char rune) rune {
		if !unicode.IsPrint(char) {
			return ' '
		}
		return char
	}, text))
	at := min(mistake.Position-1, len(chars))
	first, end := max(at-contextChars, 0), min(at+contextChars, len(chars))
	return fmt.Errorf("--%s: %w\n  %s\n  %*s", flag, err, string(chars[first:end]), at-first+1, "^")
}
