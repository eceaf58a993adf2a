package main

import (
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/shard"
)

// shardFlags are --shards and --shard. With both, a command makes one shard; with the first alone it merges them.
type shardFlags struct{ shard.Task }

func addShards(cmd *cobra.Command) *shardFlags {
	var s shardFlags
	cmd.Flags().Func("shards", "`folder` that the shards of one job share; without --shard, merge them", func(dir string) error {
		if s.Dir = dir; dir == "" {
			return errors.New("name a folder")
		}
		return nil
	})
	cmd.Flags().Func("shard", "make only shard `I/N`, counted from 1, in the folder of --shards", func(text string) (err error) {
		index, count, _ := strings.Cut(text, "/")
		if s.Index, err = strconv.Atoi(index); err == nil {
			s.Count, err = strconv.Atoi(count)
		}
		if err != nil || s.Count < 1 {
			return errors.New("give the shard and the number of shards, such as 3/8")
		}
		return nil
	})
	return &s
}

func (s *shardFlags) making() bool  { return s.Count > 0 }
func (s *shardFlags) merging() bool { return s.Dir != "" && !s.making() }

func (s *shardFlags) check(cmd *cobra.Command) error {
	switch {
	case s.merging() && cmd.Flags().Changed("device"):
		return fault.Input("--device applies to the shards: their merge computes nothing")
	case !s.making():
		return nil
	case s.Dir == "":
		return fault.Input("--shard needs --shards, the folder that all the shards share")
	case cmd.Flags().Changed("out"):
		return fault.Input("--out applies to the merge: a shard writes only into the folder of --shards")
	}
	return s.Check()
}
