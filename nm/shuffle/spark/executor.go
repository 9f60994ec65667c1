package spark

import (
	"errors"
	"fmt"
	"math"

	"github.com/bobbin-yarn/bobbin/nm/shuffle"
)

// maxRegistered bounds the bytes that one application's executors take on a node.
const maxRegistered = 32 << 20

// A registration says where an executor keeps its files. It is stored as JSON.
type registration struct {
	Dirs    []string `json:"dirs"`
	SubDirs int32    `json:"subDirs"` // below each of Dirs
}

// An executor never changes. One that registers again is replaced.
type executor struct {
	registration
	app    *app
	places []shuffle.Place // of Dirs
	size   int
}

func (a *app) newExecutor(name string, r registration) (*executor, error) {
	if len(r.Dirs) == 0 || r.SubDirs <= 0 {
		return nil, errors.New("an executor needs at least one folder and one subfolder")
	}
	e := &executor{registration: r, app: a, size: 256 + len(name)}
	for _, dir := range r.Dirs {
		place, err := a.Locate(dir)
		if err != nil {
			return nil, err
		}
		e.places, e.size = append(e.places, place), e.size+2*len(dir)
	}
	return e, nil
}

// add is called with the server's lock held.
func (a *app) add(name string, e *executor) error {
	size := a.registered + e.size
	if earlier := a.executors[name]; earlier != nil {
		size -= earlier.size
	}
	if size > maxRegistered {
		return fmt.Errorf("the executors of %s are over the limit of %d bytes of registrations", a.id, maxRegistered)
	}
	a.executors[name], a.registered = e, size
	return nil
}

func (a *app) recover(name string, r registration) error {
	e, err := a.newExecutor(name, r)
	if err != nil {
		return fmt.Errorf("executor %s: %w", name, err)
	}
	return a.add(name, e)
}

// register returns once the registration would outlive this process. A power
// cut may lose it, but ends the executor too, and Spark then runs its tasks again.
func (s *Server) register(appID, name string, r registration) error {
	s.mu.RLock()
	a := s.apps[appID]
	s.mu.RUnlock()
	if a == nil {
		return fmt.Errorf("no container of application %.100q has asked this node for the service; "+
			"spark.shuffle.service.name must be the service's name in yarn.nodemanager.aux-services", appID)
	}
	e, err := a.newExecutor(name, r)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := a.add(name, e); err != nil || a.unstored || a.Ended() {
		return err
	}
	s.store.keep(a.id, name, r)
	return nil
}

func (s *Server) executor(appID, name string) (*executor, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if a := s.apps[appID]; a != nil && a.executors[name] != nil {
		return a.executors[name], nil
	}
	return nil, fmt.Errorf("Executor is not registered (appId=%.100s, execId=%.100s)", appID, name)
}

// spot picks a file's folder and subfolder as the executor did, by Java's hash of its ASCII name.
func (e *executor) spot(name string) (dir, subDir int) {
	var hash int32
	for i := range len(name) {
		hash = 31*hash + int32(name[i])
	}
	n := int(max(hash, -hash))
	if hash == math.MinInt32 {
		n = 0
	}
	return n % len(e.places), n / len(e.places) % int(e.SubDirs)
}

func (e *executor) place(name string) shuffle.Place {
	dir, subDir := e.spot(name)
	return e.places[dir].Join(fmt.Sprintf("%02x/%s", subDir, name))
}

func (e *executor) open(name string) (*shuffle.File, error) { return e.app.Open(e.place(name)) }

// key is by folder, since the executors of a later attempt have the same ids and file names.
func (e *executor) key(name string) shuffle.Key {
	dir, _ := e.spot(name)
	return shuffle.Key{Dir: e.Dirs[dir], Name: name}
}
