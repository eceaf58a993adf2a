package ranks_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/fakeranks"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/ranks"
)

func TestOnlyALaunchersOwnTasksAreRanks(t *testing.T) {
	for _, c := range []struct {
		variable, value string
		want            int
	}{
		{"SLURM_NTASKS", "8", 1}, {"SLURM_ARRAY_TASK_COUNT", "5", 1}, {"SLURM_STEP_NUM_TASKS", "3", 3},
		{"OMPI_COMM_WORLD_SIZE", "6", 6}, {"GODALI_RANKS", "1", 1},
	} {
		t.Setenv(c.variable, c.value)
		size, _ := ranks.Launched()
		assert.Equal(t, c.want, size, c.variable)
	}
}

func TestAFailureOutranksAStopAndLasts(t *testing.T) {
	own := []error{nil, context.Canceled, fault.Input("a bad line"), fault.Input("another")}
	for _, err := range fakeranks.Run(len(own), func(g *ranks.Group) error {
		defer g.Close(2)
		if err := own[g.Place().Rank]; err != nil {
			_ = g.Agree(err)
		}
		_, err := g.Sum([]float32{1}, false)
		assert.False(t, g.Lost())
		return err
	}) {
		require.EqualError(t, err, "rank 2: a bad line")
		require.ErrorIs(t, err, fault.ErrInput)
	}
}

func TestAFailedRankDoesNotWaitForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		errs := fakeranks.Run(2, func(g *ranks.Group) error {
			if g.Leads() {
				time.Sleep(time.Hour)
				return nil
			}
			err := g.Agree(errors.New("no such card"))
			assert.True(t, g.Lost())
			assert.Less(t, time.Since(start), 20*time.Second)
			return err
		})
		require.EqualError(t, errs[1], "rank 1: no such card")
	})
}
