//go:build !linux

package compare

import "os/exec"

// A pass refuses to run here, so these only let --from be built.

func isolate(*exec.Cmd)             {}
func (*process) pause()             {}
func (*process) resume()            {}
func (*process) kill()              {}
func flushDisk(string)              {}
func describeMachine(string) string { return "" }
