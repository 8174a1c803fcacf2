package textfile

import (
	"slices"
	"strings"
)

// Nearest returns the known word that typed is most likely a slip for, or "" if none is close.
func Nearest(typed string, known []string) string {
	const comparedBytes = 64
	if len(known) == 0 {
		return ""
	}
	typed = strings.ToLower(typed[:min(len(typed), comparedBytes)])
	nearest := slices.MinFunc(known, func(a, b string) int { return editDistance(typed, a) - editDistance(typed, b) })
	if editDistance(typed, nearest) > len(nearest)/2 {
		return ""
	}
	return nearest
}

// editDistance is the Levenshtein distance, in bytes.
func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
