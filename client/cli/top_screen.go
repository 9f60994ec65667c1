package cli

import (
	"cmp"
	"context"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// ANSI control sequences.
const (
	enterScreen = "\x1b[?1049h\x1b[?25l" // the alternate screen, with no cursor
	leaveScreen = "\x1b[?25h\x1b[?1049l"
	cursorHome  = "\x1b[H"
	clearLine   = "\x1b[2K"
	clearBelow  = "\x1b[J"
)

// screen is the user's terminal.
type screen struct {
	in, out *os.File
	modes   unix.Termios // as they were
}

// openScreen returns nil unless both streams are a terminal.
func openScreen(stdin io.Reader, stdout io.Writer) *screen {
	in, _ := stdin.(*os.File)
	out, _ := stdout.(*os.File)
	modes, inErr := unix.IoctlGetTermios(int(in.Fd()), unix.TCGETS)
	if _, outErr := unix.IoctlGetTermios(int(out.Fd()), unix.TCGETS); inErr != nil || outErr != nil {
		return nil
	}
	return &screen{in, out, *modes}
}

// enter makes keys act without Enter and unseen. Ctrl-C still interrupts.
func (s *screen) enter() error {
	modes := s.modes
	modes.Lflag &^= unix.ICANON | unix.ECHO
	modes.Cc[unix.VMIN], modes.Cc[unix.VTIME] = 1, 0
	if err := unix.IoctlSetTermios(int(s.in.Fd()), unix.TCSETS, &modes); err != nil {
		return err
	}
	_, err := s.out.WriteString(enterScreen)
	return err
}

// leave restores the terminal, if it is still there.
func (s *screen) leave() {
	_, _ = s.out.WriteString(leaveScreen)
	_ = unix.IoctlSetTermios(int(s.in.Fd()), unix.TCSETS, &s.modes)
}

// keys delivers key presses, and is closed when the terminal goes away.
func (s *screen) keys(ctx context.Context) <-chan byte {
	keys := make(chan byte)
	go func() {
		defer close(keys)
		for key := make([]byte, 1); ; {
			if _, err := s.in.Read(key); err != nil {
				return
			}
			select {
			case keys <- key[0]:
			case <-ctx.Done():
				return
			}
		}
	}()
	return keys
}

func (s *screen) draw(lines []string, cols, rows int) error {
	size, err := unix.IoctlGetWinsize(int(s.out.Fd()), unix.TIOCGWINSZ)
	if err != nil {
		return err
	}
	lines = crop(lines, cmp.Or(cols, int(size.Col)), cmp.Or(rows, int(size.Row))-1)
	_, err = s.out.WriteString(cursorHome + clearLine + strings.Join(lines, "\n"+clearLine) + "\n" + clearBelow)
	return err
}

// watch redraws at each key and each update, until the user quits.
func (c *call) watch(s *screen, view *topView, delay time.Duration) error {
	latest, err := c.snapshot()
	if err != nil {
		return err
	}
	defer s.leave()
	if err := s.enter(); err != nil {
		return err
	}
	keys, updates := s.keys(c.ctx), time.Tick(delay)
	for {
		if err := s.draw(view.lines(latest), view.cols, view.rows); err != nil {
			return err
		}
		select {
		case <-c.ctx.Done():
			return nil
		case key, open := <-keys:
			if !open || !view.press(key) {
				return nil
			}
		case <-updates:
			if latest, err = c.snapshot(); err != nil {
				return err
			}
		}
	}
}
