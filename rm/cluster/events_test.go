package cluster

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func publishing(level Publishing) func(*Config) { return func(c *Config) { c.Publishing = level } }

// takePublished words the events since the last call, by kind.
func (s *sim) takePublished() (apps, attempts, containers string) {
	var lines [3][]string
	for _, events := range s.published {
		for _, e := range events.Apps {
			lines[0] = append(lines[0], []string{"created", "launched", "running", "in " + e.Queue, "finished"}[e.Step])
		}
		for _, e := range events.Attempts {
			lines[1] = append(lines[1], strings.TrimPrefix(e.Report.GetYarnApplicationAttemptState().String(), "APP_ATTEMPT_"))
		}
		for _, e := range events.Containers {
			line := fmt.Sprint(e.ID.Attempt.Number, ".", e.ID.Counter())
			if e.Ended != 0 {
				line += fmt.Sprint("=", e.Exit)
			}
			lines[2] = append(lines[2], line)
		}
	}
	s.published = nil
	return strings.Join(lines[0], ", "), strings.Join(lines[1], ", "), strings.Join(lines[2], " ")
}

func TestEachLevelPublishesItsEvents(t *testing.T) {
	const allApps, allAttempts = "created, launched, running, running, in root.etl, finished", "RUNNING, FAILED, RUNNING, FINISHED"
	for level, wanted := range map[Publishing][3]string{
		PublishNothing: {},
		PublishMasters: {allApps, allAttempts, "1.1 1.1=9 2.1 2.1=0"},
		PublishAll:     {allApps, allAttempts, "1.1 1.2 1.3 1.2=3 1.1=9 1.3=-100 2.1 2.1=0"},
	} {
		s := newSim(t, publishing(level))
		s.addNode("n1", 8)
		j := s.run()
		s.exit(j.tasks(2, 1)[0], 3, "broken")
		s.exit(j.master(), 9, "")
		j.register()
		_, err := s.Move(alice, j.id, "etl")
		s.must(err)
		j.finish()
		s.exit(j.master(), 0, "")
		apps, attempts, containers := s.takePublished()
		want(t, fmt.Sprint("events at level ", level), [3]string{apps, attempts, containers}, wanted)
	}
}

func TestARestartRepeatsWhatTheBacklogMayHaveLost(t *testing.T) {
	s := newSim(t, publishing(PublishAll))
	s.addNode("n1", 8)
	j := s.run()
	s.pass(time.Second)
	j.kill()
	times := func() (at []int64) {
		for _, events := range s.published {
			for _, e := range events.Apps {
				if e.Step != AppRunning {
					at = append(at, e.At)
				}
			}
		}
		return at
	}
	before := times()
	s.published = nil
	s.restart()
	want(t, "the events' times", fmt.Sprint(times()), fmt.Sprint(before))
	apps, attempts, _ := s.takePublished()
	want(t, "events", apps+"; "+attempts, "created, launched, finished; KILLED")
}
