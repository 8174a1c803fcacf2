// Package soak is a test that keeps a real broker under mixed traffic and kills, for as
// long as -soak.for says, and checks that it keeps its promises and does not grow.
package soak
