package config

import (
	"fmt"

	"github.com/goccy/go-yaml/token"
)

const (
	maxNesting       = 100
	maxExpandedBytes = 16 << 20
	maxBlockKeys     = 1000
	maxKeyBytes      = 64
	maxTokens        = 50_000
)

var (
	errNesting   = fmt.Errorf("nested more than %d deep; check the brackets and the indentation", maxNesting)
	errExpansion = fmt.Errorf("aliases and variables expand to more than %d MiB; use fewer", maxExpandedBytes>>20)
	errManyKeys  = fmt.Errorf("more than %d keys side by side; is it the right file?", maxBlockKeys)
	errTokens    = fmt.Errorf("more than %d keys, values and marks of syntax; is it the right file?", maxTokens)
	errLongKey   = fmt.Errorf("a key of more than %d bytes; is it the right file?", maxKeyBytes)
)

// checkShape refuses what would keep the parser busy for minutes: its time and
// memory grow with the square of the nesting, of the keys in one block and of
// the empty values, and each value holds a copy of all the keys above it.
// This may underrate the nesting; node.count is exact.
func checkShape(tokens token.Tokens) error {
	var shape shape
	for _, current := range tokens {
		if err := shape.step(current); err != nil {
			return atLine(current.Position.Line, err)
		}
	}
	return nil
}

type shape struct {
	tokens, brackets int
	blocks           []block // those that are open, from the left
}

type block struct{ column, keys int }

func (s *shape) step(current *token.Token) error {
	if s.tokens++; s.tokens > maxTokens {
		return errTokens
	}
	switch current.Type {
	case token.SequenceStartType, token.MappingStartType:
		s.brackets++
	case token.SequenceEndType, token.MappingEndType:
		s.brackets = max(s.brackets-1, 0)
	case token.SequenceEntryType:
		s.enter(current.Position.Column)
	case token.MappingKeyType:
		s.enter(current.Position.Column).keys++
	case token.MappingValueType:
		key := current.Prev
		if key == nil {
			break
		}
		if len(key.Value) > maxKeyBytes {
			return errLongKey
		}
		if s.brackets == 0 {
			s.enter(key.Position.Column).keys++
		}
	}
	if len(s.blocks) > 0 && s.blocks[len(s.blocks)-1].keys > maxBlockKeys {
		return errManyKeys
	}
	if s.brackets+len(s.blocks) > maxNesting {
		return errNesting
	}
	return nil
}

// enter closes the blocks to the right of column, and returns the one at it.
func (s *shape) enter(column int) *block {
	for len(s.blocks) > 0 && s.blocks[len(s.blocks)-1].column > column {
		s.blocks = s.blocks[:len(s.blocks)-1]
	}
	if len(s.blocks) == 0 || s.blocks[len(s.blocks)-1].column < column {
		s.blocks = append(s.blocks, block{column: column})
	}
	return &s.blocks[len(s.blocks)-1]
}
