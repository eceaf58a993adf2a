package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/godali/godali/adapt/engine"
	"github.com/godali/godali/gonmt"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/native"
)

func init() { register(newTrain) }

func newTrain() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "train",
		Short: "Train a translation model, or fine-tune one",
		Long: "Train a Transformer, an LSTM or a phrase-based model on sentence pairs, or fine-tune the model that --base names.\n" +
			"With --dev, the weights that do best on it are kept. An interrupted run goes on when the same command is given again.\n" +
			"Under srun or mpirun, the ranks share out each batch.\n\n" + corpusHelp,
		Example: `  godali train --langs de-en --train general/train --dev general/dev --out model
  godali train --langs de-en --base model --train medical/train --dev medical/dev --out tuned
  godali train --langs de-en --train medical/train --train general/train --domains medical,general --weights 4,1 --out model
  mpirun -n 4 --bind-to none godali train --langs de-en --train general/train --batch-tokens 24000 --out model`,
		Args: cobra.NoArgs,
	}
	var o gonmt.TrainOptions
	f := cmd.Flags()
	train := f.StringArray("train", nil, meaning("train", "(repeatable)"))
	weights := f.Float64Slice("weights", nil, "`numbers` of times that a pass shows the pairs of each --train, such as 1,4 (default: once)")
	f.Lookup("weights").DefValue = "" // or the help would end in (default [])
	dev := f.StringArray("dev", nil, meaning("dev", "any after the first are only scored (repeatable)"))
	domains := f.StringSlice("domains", nil, "domain `tags`, one for each --train, such as it,news; an empty one is none (default: --domain)")
	devDomains := f.StringSlice("dev-domains", nil, "domain `tags`, one for each --dev (default: --domain)")
	f.StringVar(&o.Domain, "domain", "", meaning("domain", "it becomes the model's own (default: the first of --domains, or else the base's)"))
	logPath := f.String("log", "", "`file` to append the run's events to, as JSON lines")
	f.StringVar(&o.Base, "base", "", meaning("base", ""))
	f.StringVar(&o.Tokenizer, "subwords", "", meaning("subwords", "a file from 'godali bpe learn' (default: learn them from --train)"))
	addOutFolder(cmd, &o.Out, "")
	recipe, precision := addRecipe(cmd), addPrecision(cmd, "")
	langs, text, device, seed, asJSON := addLangs(cmd, true), addText(cmd), addDevice(cmd), addSeed(cmd), addJSON(cmd)
	markRequired(cmd, "train", "out")
	cmd.MarkFlagsMutuallyExclusive("subwords", "vocab-size")
	runOnRanks(cmd, func(ranks *native.Ranks) (err error) {
		ctx := cmd.Context()
		device.ranks = ranks
		preset := cmd.Flag("preset").Value.String()
		if o.Recipe, err = recipe(o.Base); err != nil {
			return err
		}
		o.Langs, o.Seed, o.Precision = *langs, *seed, *precision
		switch {
		case len(*weights) > 0 && len(*weights) != len(*train):
			return fault.Input("--weights has %d numbers for %d --train", len(*weights), len(*train))
		case len(*domains) > 0 && len(*domains) != len(*train):
			return fault.Input("--domains has %d names for %d --train", len(*domains), len(*train))
		case len(*devDomains) > 0 && len(*devDomains) != len(*dev):
			return fault.Input("--dev-domains has %d names for %d --dev", len(*devDomains), len(*dev))
		}
		if !f.Changed("domain") {
			if o.Domain, err = defaultDomain(*domains, o.Base); err != nil {
				return err
			}
		}
		text.KeepPipes = o.Base == "" && o.Tokenizer == "" && engine.Neural(preset) // subwords are learnt in a pass of their own
		corpora := func(names, tags []string) (list []gonmt.Corpus) {
			for i, name := range names {
				list = append(list, gonmt.Corpus{Name: name, Pairs: corpus.ReadPairs(ctx, *text, name, o.Langs), Domain: o.Domain})
				if len(tags) > 0 {
					list[i].Domain = tags[i]
				}
			}
			return list
		}
		o.Mix = corpora(*train, *domains)
		for i, weight := range *weights {
			if o.Mix[i].Weight = weight; weight == 0 {
				return fault.Input("--weights must be above 0")
			}
		}
		if devs := corpora(*dev, *devDomains); len(devs) > 0 {
			o.DevMix, o.Watch = devs[:1], devs[1:]
		}
		for _, flag := range []string{"patience", "stop-on", "validate-every"} {
			if len(*dev) == 0 && f.Changed(flag) && (flag != "validate-every" || o.Recipe.Average == 0) {
				return fault.Input("--%s needs --dev", flag)
			}
		}
		if *logPath != "" && ranks.Leads() {
			log, openErr := os.OpenFile(*logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
			if openErr != nil {
				return fault.Input("--log: %w", openErr)
			}
			defer func() { err = errors.Join(err, log.Close()) }()
			o.Log = log
		}
		d, err := device.openFor(engine.Neural(preset))
		if err != nil {
			return err
		}
		defer d.Close()
		summary, err := engine.Train(ctx, d, preset, o)
		if err != nil || !*asJSON {
			return err
		}
		return printJSON(cmd.OutOrStdout(), summary.Record)
	})
	return cmd
}

// defaultDomain is the first of the domains, or without any that of the base, if there is one.
func defaultDomain(domains []string, base string) (string, error) {
	if len(domains) > 0 {
		return domains[0], nil
	} else if base == "" {
		return "", nil
	}
	config, err := gonmt.ReadConfig(base)
	return config.Domain, err
}
