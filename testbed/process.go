package testbed

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Process is a program in a process group of its own, which also holds whatever it starts: a supervisor's
// workers outlive the supervisor, but not its group.
type Process struct {
	// LogPath is the file that has its standard error, and its standard output unless that goes elsewhere.
	LogPath string
	command *exec.Cmd
	exited  chan struct{}
	// guard leads the group, and kills it when the lifeline closes. The kernel closes that even if the
	// testbed is killed outright, so nothing is ever left running.
	guard    *exec.Cmd
	lifeline *os.File
}

func startProcess(command *exec.Cmd, logPath string) (*Process, error) {
	log, err := os.OpenFile(logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	end, lifeline, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer end.Close()
	// A group that is orphaned while one of its members is stopped gets SIGHUP, which the guard must outlive.
	guard := exec.Command("sh", "-c", "trap '' HUP; read -r _; kill -s KILL 0")
	guard.Stdin, guard.SysProcAttr = end, &syscall.SysProcAttr{Setpgid: true}
	if err := guard.Start(); err != nil {
		return nil, errors.Join(err, lifeline.Close())
	}
	p := &Process{LogPath: logPath, command: command, exited: make(chan struct{}), guard: guard, lifeline: lifeline}
	command.Stderr, command.SysProcAttr = log, &syscall.SysProcAttr{Setpgid: true, Pgid: guard.Process.Pid}
	if command.Stdout == nil {
		command.Stdout = log
	}
	if err := command.Start(); err != nil {
		close(p.exited)
		p.Kill()
		return nil, err
	}
	go func() {
		_ = command.Wait() // The state is kept in the command.
		close(p.exited)
	}()
	return p, nil
}

// Kill ends the process and all that it started, with no warning, as the loss of a host would.
func (p *Process) Kill() {
	if p.lifeline.Close() == nil {
		_ = p.guard.Wait() // It ends by its own SIGKILL.
	}
	<-p.exited
}

// Stop asks the process to end, and waits until it has.
func (p *Process) Stop() error {
	err := p.command.Process.Signal(syscall.SIGTERM)
	<-p.exited
	return err
}

// Freeze stops the process without ending it: its port still takes connections, and nothing answers.
func (p *Process) Freeze() error { return p.command.Process.Signal(syscall.SIGSTOP) }

// Thaw lets a frozen process go on.
func (p *Process) Thaw() error { return p.command.Process.Signal(syscall.SIGCONT) }

// RefuseWrites has every write of the process to a file fail, as on a full disk, or lets them work again.
func (p *Process) RefuseWrites(isRefused bool) error {
	limit := unix.Rlimit{Cur: unix.RLIM_INFINITY, Max: unix.RLIM_INFINITY}
	if isRefused {
		limit.Cur = 0
	}
	return unix.Prlimit(p.command.Process.Pid, unix.RLIMIT_FSIZE, &limit, nil)
}

// Running reports whether the process has not exited.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Group is the id of its process group.
func (p *Process) Group() int { return p.guard.Process.Pid }

// PeakMemoryMB is the most that it has had resident, or 0 once it has exited.
func (p *Process) PeakMemoryMB() (megabytes int) {
	status, _ := os.ReadFile(fmt.Sprint("/proc/", p.command.Process.Pid, "/status"))
	if _, after, isFound := strings.Cut(string(status), "VmHWM:"); isFound {
		return digits(strings.Fields(after)[0]) >> 10
	}
	return 0
}

// Log is what it has printed so far.
func (p *Process) Log() string {
	text, _ := os.ReadFile(p.LogPath) // Empty once the cluster is closed.
	return string(text)
}

// Logged fails, with the end of its log, until it has printed some words.
func (p *Process) Logged(words string) error {
	if log := p.Log(); !strings.Contains(log, words) {
		return errors.New(Tail(log, 10))
	}
	return nil
}
