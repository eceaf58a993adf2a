package marian

import (
	"errors"
	"io/fs"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/godali/godali/internal/fault"
)

const generationFile = "generation_config.json"

// Generation is a model's settings for search.
type Generation struct {
	Start, EOS, Pad int32
	Never           []int32 // ids that no translation may hold, sorted
	Beam            int
	Unfollowed      []string // settings that change transformers' translations, and that the fields above leave out

	settings map[string]any // the whole of generation_config.json
}

var (
	idSettings = []string{"decoder_start_token_id", "eos_token_id", "pad_token_id", "forced_eos_token_id"}
	// searchSettings are those that Generation reads, and the length limit.
	searchSettings = []string{"bad_words_ids", "suppress_tokens", "num_beams", "max_length"}
	// unfollowedSettings holds the value at which each does nothing.
	unfollowedSettings = map[string]any{
		"length_penalty": 1.0, "repetition_penalty": 1.0, "no_repeat_ngram_size": 0.0, "min_length": 0.0, "do_sample": false,
		"forced_bos_token_id": nil, "begin_suppress_tokens": nil, "sequence_bias": nil,
	}
)

// readGeneration reads generation_config.json or, in a folder from before there was one, the same settings in config.json.
func readGeneration(dir string, vocabulary int) (g Generation, err error) {
	path := filepath.Join(dir, generationFile)
	var own, config map[string]any
	if _, err = readJSON(filepath.Join(dir, configFile), &config); err == nil {
		_, err = readJSON(path, &own)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return g, err
	}
	if g.settings = own; own == nil {
		path, g.settings = filepath.Join(dir, configFile), map[string]any{}
	}
	for name, value := range config {
		_, unfollowed := unfollowedSettings[name]
		if g.settings[name] == nil && (slices.Contains(idSettings, name) || own == nil && (unfollowed || slices.Contains(searchSettings, name))) {
			g.settings[name] = value
		}
	}
	if bad := g.interpret(vocabulary); bad != "" {
		return g, fault.Input("%s: %s is %v, where ids below %d are expected", path, bad, g.settings[bad], vocabulary)
	}
	return g, nil
}

// interpret fills the fields from the settings, and returns the name of one that is malformed.
func (g *Generation) interpret(vocabulary int) (bad string) {
	id := func(name string, value any) int32 {
		if list, _ := value.([]any); len(list) == 1 {
			value = list[0]
		}
		n, isNumber := value.(float64)
		if !isNumber || n < 0 || n >= float64(vocabulary) {
			bad = name
		}
		return int32(n)
	}
	for i, field := range []*int32{&g.Start, &g.EOS, &g.Pad} {
		*field = id(idSettings[i], g.settings[idSettings[i]])
	}
	g.Never = []int32{g.Pad}
	for _, name := range []string{"bad_words_ids", "suppress_tokens"} {
		words, _ := g.settings[name].([]any)
		for _, word := range words {
			if phrase, _ := word.([]any); len(phrase) > 1 {
				g.Unfollowed = append(g.Unfollowed, name+" of several tokens")
			} else {
				g.Never = append(g.Never, id(name, word))
			}
		}
	}
	for name, neutral := range unfollowedSettings {
		if value := g.settings[name]; value != nil && !reflect.DeepEqual(value, neutral) {
			g.Unfollowed = append(g.Unfollowed, name)
		}
	}
	slices.Sort(g.Never)
	slices.Sort(g.Unfollowed)
	g.Never = slices.DeleteFunc(slices.Compact(g.Never), func(id int32) bool { return id == g.EOS })
	g.Unfollowed = slices.Compact(g.Unfollowed)
	beam, _ := g.settings["num_beams"].(float64)
	g.Beam = max(int(beam), 1)
	return bad
}
