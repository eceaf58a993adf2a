package adapt

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
)

const (
	lockName        = ".godali.lock"
	manifestName    = ".godali.json"
	manifestVersion = 1
)

// A folder is the locked output folder of a run. The results at its top are copies of stage
// outputs, and its manifest lists them, which tells them from files that the user put there.
type folder struct {
	dir      string
	lock     *flock.Flock
	manifest struct {
		Version int                    `json:"version"`
		Results map[string]publication `json:"results"`
	}
}

type publication struct {
	Hash    string   `json:"hash"`
	Earlier string   `json:"earlier,omitempty"` // the hash of the copy that it is about to replace
	Entries []string `json:"entries,omitempty"` // of a folder
}

// openFolder locks dir, and checks that the named results can be written without harm to anything else.
// If another run has the lock, it waits or is refused.
func openFolder(ctx context.Context, dir string, results []string, wait bool) (*folder, error) {
	f := &folder{dir: dir}
	lock, locked, err := tryLock(ctx, dir)
	if err == nil && !locked && wait {
		progress.Logf(ctx, "waiting for the run that is using %s", dir)
		locked, err = lock.TryLockContext(ctx, time.Second/4)
	}
	if err != nil {
		return nil, err
	}
	if f.lock = lock; !locked {
		return nil, fault.Input("another run is using %s; wait for it, or choose another --out", dir)
	}
	atomicfile.Sweep(dir)
	if err := f.claim(results); err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

// tryLock takes a folder's lock unless another run has it.
func tryLock(ctx context.Context, dir string) (lock *flock.Flock, locked bool, err error) {
	return atomicfile.TryLock(ctx, filepath.Join(dir, lockName))
}

func (f *folder) claim(results []string) error {
	switch err := readJSON(f.path(manifestName), &f.manifest); {
	case errors.Is(err, fs.ErrNotExist):
		f.manifest.Version = manifestVersion
		results = append([]string{stagesFolder}, results...)
	case err != nil:
		return fault.Input("%s is damaged, so godali cannot tell its files from yours; choose another --out: %w", f.path(manifestName), err)
	case f.manifest.Version != manifestVersion:
		return fault.Input("%s has version %d, and this godali reads %d", f.path(manifestName), f.manifest.Version, manifestVersion)
	}
	if f.manifest.Results == nil {
		f.manifest.Results = map[string]publication{}
	}
	for _, name := range results {
		if err := f.checkOurs(name); err != nil {
			return err
		}
	}
	return f.saveManifest()
}

func (f *folder) checkOurs(name string) error {
	info, err := os.Lstat(f.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	published, ok := f.manifest.Results[name]
	if err != nil || !ok || info.Mode()&fs.ModeSymlink != 0 {
		return fault.Input("will not replace %s, which godali adapt did not write; move it away or choose another --out", f.path(name))
	}
	if info.IsDir() {
		return atomicfile.CheckDir(f.path(name), published.Entries...)
	}
	return nil
}

func (f *folder) close() { _ = f.lock.Close() }

func (f *folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f *folder) saveManifest() error { return atomicfile.WriteJSON(f.path(manifestName), f.manifest) }

// publish copies a to the top of the folder.
func (f *folder) publish(ctx context.Context, name string, a artifact) error {
	if err := f.checkOurs(name); err != nil {
		return err
	}
	current, _ := newArtifact(f.path(name))
	if current.Hash == a.Hash && f.manifest.Results[name].Hash == a.Hash {
		return nil
	}
	if err := f.setAsideIfChanged(ctx, name, current); err != nil {
		return err
	}
	// The manifest goes first and knows both copies, so that whichever a crash leaves is ours.
	published := publication{Hash: a.Hash, Entries: f.manifest.Results[name].Entries} // a model of another kind has other files
	if exists(f.path(name)) {
		published.Earlier = current.Hash
	}
	entries, _ := folderEntries(a.path)
	for _, e := range entries {
		if !slices.Contains(published.Entries, e.Name()) {
			published.Entries = append(published.Entries, e.Name())
		}
	}
	f.manifest.Results[name] = published
	if err := f.saveManifest(); err != nil {
		return err
	}
	if err := copyPath(f.path(name), a.path, published.Entries...); err != nil || published.Earlier == "" {
		return err
	}
	published.Earlier = ""
	f.manifest.Results[name] = published
	return f.saveManifest()
}

// withdraw removes a file that an earlier run published and this one does not make. Its stage keeps it.
func (f *folder) withdraw(ctx context.Context, name string) error {
	if _, ok := f.manifest.Results[name]; !ok {
		return nil
	}
	current, _ := newArtifact(f.path(name))
	if err := f.setAsideIfChanged(ctx, name, current); err != nil {
		return err
	}
	if err := os.Remove(f.path(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	delete(f.manifest.Results, name)
	return f.saveManifest()
}

// setAsideIfChanged keeps, under another name, a result that was edited or damaged after it was published.
func (f *folder) setAsideIfChanged(ctx context.Context, name string, current artifact) error {
	if p := f.manifest.Results[name]; !exists(f.path(name)) || current.Hash != "" && (current.Hash == p.Hash || current.Hash == p.Earlier) {
		return nil
	}
	aside := f.path(name + ".changed")
	for n := 2; exists(aside); n++ {
		aside = f.path(fmt.Sprintf("%s.changed%d", name, n))
	}
	progress.Warnf(ctx, "%s has changed since godali wrote it; it is not used, and is kept as %s", f.path(name), aside)
	return os.Rename(f.path(name), aside)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// copyPath copies a file or a folder atomically. A folder that it replaces may hold the earlier names.
func copyPath(to, from string, earlier ...string) error {
	if entries, ok := folderEntries(from); ok {
		return atomicfile.WriteDir(to, func(tmp string) error {
			for _, e := range entries {
				if err := copyPath(filepath.Join(tmp, e.Name()), filepath.Join(from, e.Name())); err != nil {
					return err
				}
			}
			return nil
		}, earlier...)
	}
	return atomicfile.Copy(to, from)
}
