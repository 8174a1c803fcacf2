package compare

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

func isolate(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}

func (p *process) signal(signal syscall.Signal) {
	select {
	case <-p.exited: // Its id may be another's by now.
	default:
		_ = syscall.Kill(-p.pid(), signal) // It fails only if they are gone.
	}
}

func (p *process) pause()  { p.signal(syscall.SIGSTOP) }
func (p *process) resume() { p.signal(syscall.SIGCONT) }

func (p *process) kill() {
	p.signal(syscall.SIGKILL)
	<-p.exited
}

// flushDisk writes out all that is waiting on dir's file system.
func flushDisk(dir string) {
	if file, err := os.Open(dir); err == nil {
		_ = unix.Syncfs(int(file.Fd())) // A disk that fails will fail the run.
		file.Close()
	}
}

func describeMachine(dir string) string {
	parts := []string{fmt.Sprint(runtime.NumCPU(), " cores")}
	if proc, err := procfs.NewDefaultFS(); err == nil {
		if cpus, err := proc.CPUInfo(); err == nil && len(cpus) > 0 && cpus[0].ModelName != "" {
			parts[0] += " of " + cpus[0].ModelName
		}
		if memory, err := proc.Meminfo(); err == nil && memory.MemTotal != nil {
			parts = append(parts, fmt.Sprintf("%.0f GiB", float64(*memory.MemTotal)/(1<<20)))
		}
	}
	if name := (unix.Utsname{}); unix.Uname(&name) == nil {
		parts = append(parts, "Linux "+unix.ByteSliceToString(name.Release[:]))
	}
	if stat := (unix.Statfs_t{}); unix.Statfs(dir, &stat) == nil {
		known := map[uint32]string{unix.EXT4_SUPER_MAGIC: "ext4", unix.XFS_SUPER_MAGIC: "XFS", unix.BTRFS_SUPER_MAGIC: "Btrfs", unix.TMPFS_MAGIC: "tmpfs, where a sync costs nothing"}
		if name := known[uint32(stat.Type)]; name != "" {
			parts = append(parts, name)
		}
	}
	return strings.Join(parts, ", ")
}
