// Package ranks keeps the processes of one job in step, over a link that MPI supplies.
//
// Every exchange opens with a vote, and a rank that has failed casts one more. So wherever the others are,
// they meet its error at their next exchange, and none is left waiting.
package ranks

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/raw"
)

// patience is how long a rank that has failed waits for the others to hear of it.
const patience = 15 * time.Second

// Launched reports how many processes a launcher started with this one, and the variable that says so.
// A batch script's own processes and an array's tasks are each alone.
func Launched() (size int, variable string) {
	// mpirun comes first, because under Slurm its daemons are a step of their own.
	for _, name := range []string{"GODALI_RANKS", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"} {
		if size, err := strconv.Atoi(os.Getenv(name)); err == nil && size > 0 {
			return size, name
		}
	}
	return 1, ""
}

// A Link carries the exchanges. csrc/ranks/ranks.h defines them.
type Link interface {
	Max(value int32, patience time.Duration) (int32, error)
	Broadcast(data []byte, from int) error
	Sum(values []float32) error
	Leave()
	Abort(status int)
}

// A Place is where a rank stands among the others.
type Place struct {
	Rank, Size           int
	LocalRank, LocalSize int // on its machine
	Sharers              int // of its cores, itself included
}

// A Group is one rank's view of the job. A nil Group is a process that is alone.
// Every rank must call the methods that can fail in the same order, one at a time.
type Group struct {
	place  Place
	link   Link
	failed error // the answer to every exchange from then on
	lost   bool  // the others do not know of it
}

// New returns the group that a link joins.
func New(place Place, link Link) *Group { return &Group{place: place, link: link} }

// Place is where this rank stands.
func (g *Group) Place() Place {
	if g == nil {
		return Place{Size: 1, LocalSize: 1, Sharers: 1}
	}
	return g.place
}

// Leads reports whether this is rank 0, the one that writes and logs.
func (g *Group) Leads() bool { return g.Place().Rank == 0 }

// Lost reports whether this rank has failed and could not tell the others.
func (g *Group) Lost() bool { return g != nil && g.lost }

// The kinds of vote, of which the largest wins.
const (
	no = iota
	yes
	stopped
	broken
	refused
)

// A failure is another rank's error.
type failure struct {
	text string
	kind int32
}

func (f failure) Error() string { return f.text }

func (f failure) Is(target error) bool {
	return f.kind == stopped && target == context.Canceled || f.kind == refused && target == fault.ErrInput
}

// Agree returns nil if every rank gave nil, and else the same failure on all, for good.
// A rank may give an error whatever exchange the others have come to.
func (g *Group) Agree(err error) error {
	if g == nil {
		return err
	}
	kind := int32(no)
	switch {
	case errors.Is(err, context.Canceled):
		kind = stopped
	case errors.Is(err, fault.ErrInput):
		kind = refused
	case err != nil:
		kind = broken
	}
	_, err = g.vote(kind, err)
	return err
}

// Any reports whether any rank gave true.
func (g *Group) Any(flag bool) (bool, error) {
	switch {
	case g == nil:
		return flag, nil
	case flag:
		return g.vote(yes, nil)
	}
	return g.vote(no, nil)
}

func (g *Group) vote(kind int32, own error) (bool, error) {
	if g.failed != nil {
		return false, g.failed
	}
	size, wait := int32(g.place.Size), time.Duration(0)
	if own != nil {
		wait = patience
	}
	winner, err := g.link.Max(kind*size+size-1-int32(g.place.Rank), wait) // of one kind, the lowest rank wins
	kind, from := winner/size, int(size-1-winner%size)
	if err == nil && kind <= yes {
		return kind == yes, nil
	}
	var text []byte
	if err == nil {
		text, err = g.text(fmt.Append(nil, own), from)
	}
	switch {
	case err != nil:
		return false, g.lose(cmp.Or(own, err))
	case from == g.place.Rank:
		g.failed = own
	default:
		g.failed = failure{string(text), kind}
	}
	if from != 0 {
		g.failed = fmt.Errorf("rank %d: %w", from, g.failed)
	}
	return false, g.failed
}

// lose records an error, if there is one, that the others cannot be told of.
func (g *Group) lose(err error) error {
	if err != nil {
		g.failed, g.lost = fmt.Errorf("rank %d: %w", g.place.Rank, err), true
	}
	return g.failed
}

// text returns that of one rank, whatever its length.
func (g *Group) text(own []byte, from int) ([]byte, error) {
	length := binary.LittleEndian.AppendUint64(nil, uint64(len(own)))
	if err := g.link.Broadcast(length, from); err != nil {
		return nil, err
	}
	if from != g.place.Rank {
		own = make([]byte, binary.LittleEndian.Uint64(length))
	}
	return own, g.link.Broadcast(own, from)
}

// Share gives every rank the value of one, by way of JSON.
func Share[T any](g *Group, value T, from int) (shared T, _ error) {
	if g == nil {
		return value, nil
	}
	text, err := json.Marshal(value)
	if err := g.Agree(err); err != nil {
		return shared, err
	}
	if text, err = g.text(text, from); err != nil {
		return shared, g.lose(err)
	}
	return shared, json.Unmarshal(text, &shared)
}

// Gather gives every rank the values of all, by rank.
func Gather[T any](g *Group, value T) (all []T, err error) {
	all = make([]T, g.Place().Size)
	for from := 0; from < len(all) && err == nil; from++ {
		all[from], err = Share(g, value, from)
	}
	return all, err
}

// Broadcast replaces the values by those of rank 0.
func (g *Group) Broadcast(values []float32) error {
	if err := g.Agree(nil); err != nil || g == nil {
		return err
	}
	return g.lose(g.link.Broadcast(raw.Bytes(values), 0))
}

// Sum replaces the values by their sums over the ranks, and is otherwise [Group.Any].
func (g *Group) Sum(values []float32, flag bool) (bool, error) {
	flag, err := g.Any(flag)
	if err != nil || g == nil {
		return flag, err
	}
	return flag, g.lose(g.link.Sum(values))
}

// Close leaves the job, with the status that the process is about to exit with. If this rank
// has failed and the others do not know, it ends every rank with that status, and does not return.
func (g *Group) Close(status int) {
	switch {
	case g == nil:
	case g.lost || status != 0 && g.failed == nil || !g.allDone():
		g.link.Abort(cmp.Or(status, 1))
	default:
		g.link.Leave()
	}
}

// allDone waits for the others to have had their say, because a launcher ends the job at the first bad status.
func (g *Group) allDone() bool {
	var wait time.Duration
	if g.failed != nil {
		wait = patience
	}
	_, err := g.link.Max(no, wait)
	return err == nil
}
