package compare

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

const keptLogBytes = 256 << 10

// A process leads a group of its own, and does not outlive this one.
type process struct {
	command *exec.Cmd
	exited  chan struct{}
	logged  chan struct{}

	mutex sync.Mutex
	log   []byte
}

// startProcess takes a nil environment for this process's.
func startProcess(dir string, env []string, program string, args ...string) (*process, error) {
	p := &process{command: exec.Command(program, args...), exited: make(chan struct{}), logged: make(chan struct{}, 1)}
	p.command.Dir, p.command.Env, p.command.Stdout, p.command.Stderr, p.command.WaitDelay = dir, env, p, p, time.Second
	isolate(p.command)
	if err := p.command.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.command.Wait() // ProcessState tells.
		close(p.exited)
	}()
	return p, nil
}

// runProgram returns all that it wrote, or an error with the end of that.
func runProgram(ctx context.Context, dir string, env []string, program string, args ...string) (string, error) {
	p, err := startProcess(dir, env, program, args...)
	if err != nil {
		return "", err
	}
	select {
	case <-p.exited:
	case <-ctx.Done():
		p.kill()
		return "", fmt.Errorf("%s: %w", filepath.Base(program), context.Cause(ctx))
	}
	if !p.command.ProcessState.Success() {
		return "", p.death()
	}
	return strings.TrimSpace(p.output()), nil
}

func (p *process) pid() int { return p.command.Process.Pid }

func (p *process) Write(data []byte) (int, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.log = append(p.log[max(len(p.log)-keptLogBytes, 0):], data...)
	select {
	case p.logged <- struct{}{}:
	default:
	}
	return len(data), nil
}

func (p *process) output() string {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return string(bytes.ToValidUTF8(p.log, nil))
}

func (p *process) await(ctx context.Context, text string) error {
	for !strings.Contains(p.output(), text) {
		select {
		case <-p.logged:
		case <-p.exited:
			return fmt.Errorf("it never logged %q", text)
		case <-ctx.Done():
			return fmt.Errorf("waiting for it to log %q: %w\n%s", text, context.Cause(ctx), p.lastWords())
		}
	}
	return nil
}

func (p *process) lastWords() string {
	log := strings.TrimSpace(p.output())
	return log[max(len(log)-2000, 0):]
}

// death is nil while it lives.
func (p *process) death() error {
	select {
	case <-p.exited:
		return fmt.Errorf("%s ended (%v):\n%s", filepath.Base(p.command.Path), p.command.ProcessState, p.lastWords())
	default:
		return nil
	}
}
