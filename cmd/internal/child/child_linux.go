package child

import (
	"os/exec"
	"syscall"
)

func dieWithParent(command *exec.Cmd) {
	// In a group of its own, it does not take a Ctrl-C meant for its parent.
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}
