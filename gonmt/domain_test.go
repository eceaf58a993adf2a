package gonmt

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/seq"
)

// dialects trains on two domains that translate the same words differently.
func dialects(t *testing.T, steps int64) TrainOptions {
	o := quickOptions(t, steps)
	o.Train, o.Dev, o.Domain, o.Recipe.Patience = nil, nil, "plain", 0
	for _, d := range [][3]string{{"plain", "one", "two"}, {"swapped", "two", "one"}} {
		pairs := [][2]string{{"eins", d[1]}, {"zwei", d[2]}}
		o.Mix = append(o.Mix, Corpus{Name: d[0], Domain: d[0], Pairs: seq.Of(slices.Repeat(pairs, 8)...)})
		o.DevMix = append(o.DevMix, Corpus{Name: d[0], Domain: d[0], Pairs: seq.Of(pairs...)})
	}
	o.Recipe = o.Recipe.WithBudget(steps * 64)
	return o
}

func loadAll(t *testing.T, precision string, dirs ...string) *Model {
	m, err := LoadEnsemble(openDevice(t, 1), dirs, precision)
	require.NoError(t, err)
	t.Cleanup(m.Close)
	return m
}

func assertDialects(t *testing.T, m *Model) {
	for domain, want := range map[string][]string{"": {"one", "two"}, "plain": {"one", "two"}, "swapped": {"two", "one"}} {
		assert.Equal(t, want, translateAll(t, m, []string{"eins", "zwei"}, TranslateOptions{Domain: domain}), domain)
	}
}

func TestEveryArchitectureTranslatesByItsTag(t *testing.T) {
	for name, shape := range smallShapes {
		t.Run(name, func(t *testing.T) {
			o := dialects(t, 150)
			o.Recipe.Shape, o.Recipe.Rate = shape, 0.03
			train(t, openDevice(t, 1), o)
			assertDialects(t, loadAll(t, "auto", o.Out))
		})
	}
}

func TestAnImportedModelLearnsTags(t *testing.T) {
	eachMarianModel(t, func(t *testing.T, dir string, _ marianFixture) {
		o := dialects(t, 80)
		o.Base = dir
		train(t, openDevice(t, 1), o)
		assertDialects(t, loadAll(t, "auto", o.Out))
		err := Export(o.Out, HuggingFace, t.TempDir())
		require.ErrorIs(t, err, fault.ErrInput)
		assert.ErrorContains(t, err, "domain tags")
	})
}

func TestAFineTunedModelKeepsItsTagInEverySearch(t *testing.T) {
	device, o := openDevice(t, 1), dialects(t, 80)
	o.Base = storedModel
	train(t, device, o)
	m, swapped := loadAll(t, "auto", o.Out), TranslateOptions{Domain: "swapped"}
	assertDialects(t, m)
	assert.Equal(t, []string{"plain", "swapped"}, m.Config().Domains)
	assert.Equal(t, taggedVersion, m.Config().Version)
	if device.Info().Int8() {
		assertDialects(t, loadAll(t, "int8", o.Out))
	}

	// Each part of a split line has the tag, as does a sentence of the greatest length.
	sentences := []string{"eins.", strings.Repeat("zwei ", m.config.MaxLength-2) + "eins"}
	swapped.LengthCap = 0.1
	assert.Equal(t, []string{strings.Join(translateAll(t, m, sentences, swapped), " "), ""},
		translateAll(t, m, []string{sentences[0] + "\u2029" + sentences[1], " "}, swapped))
	assert.NotEqual(t, nBest(t, m, []string{"eins"}, swapped), nBest(t, m, []string{"<2swapped> eins"}, TranslateOptions{LengthCap: 0.1}))
	swapped.LengthCap, swapped.Glossary = 0, [][2]string{{"drei", "six"}}
	assert.Contains(t, translateAll(t, m, []string{"eins drei"}, swapped)[0], "six")

	other := filepath.Join(t.TempDir(), "other")
	require.NoError(t, SetDomain(o.Out, other, "swapped"))
	assert.Equal(t, []string{"two"}, translateAll(t, loadAll(t, "auto", other), []string{"eins"}, TranslateOptions{}))
	assert.Equal(t, contents(t, o.Out)[weightsFile], contents(t, other)[weightsFile])
	assert.Equal(t, []string{"two"}, translateAll(t, loadAll(t, "auto", storedModel, o.Out, o.Out), []string{"eins"}, TranslateOptions{Domain: "swapped"}))

	require.ErrorContains(t, SetDomain(o.Out, other, "law"), "only for plain, swapped")
	for message, m := range map[string]*Model{"only for plain, swapped": m, "no domain tags": loadStored(t)} {
		var err error
		for _, err = range m.Translate(t.Context(), seq.Of("eins"), TranslateOptions{Domain: "law"}) {
			require.ErrorIs(t, err, fault.ErrInput)
		}
		assert.ErrorContains(t, err, message)
	}
}

func TestValidationTagsEachDevCorpus(t *testing.T) {
	device, o := openDevice(t, 1), dialects(t, 200)
	long, other := [][2]string{{"eins zwei drei vier", "one two three four"}}, [][2]string{{"eins zwei drei vier", "six five four three"}}
	o.Base, o.Recipe.StopOn = storedModel, ByBLEU
	o.Mix[0].Pairs, o.Mix[1].Pairs = seq.Of(slices.Repeat(long, 12)...), seq.Of(slices.Repeat(other, 12)...)
	o.DevMix[0].Pairs, o.DevMix[1].Pairs = seq.Of(long...), seq.Of(other...)
	o.Watch = []Corpus{{Name: "wrong", Domain: "swapped", Pairs: seq.Of(long...)}}
	validations := train(t, device, o).Validations
	last := validations[len(validations)-1]
	assert.InDelta(t, 100, *last.BLEU, 1e-6)
	assert.Less(t, *last.Watched["wrong"].BLEU, 50.0)
}

func TestNewTagsAndABlendLeaveTheBaseInPlace(t *testing.T) {
	device, o := openDevice(t, 1), dialects(t, 2)
	o.Base, o.Mix, o.DevMix, o.Domain = storedModel, o.Mix[1:], nil, ""
	train(t, device, o)
	base, tune := storedWeights(t, o.Out), dialects(t, 2)
	tune.Base, tune.DevMix, tune.Mix = o.Out, nil, tune.Mix[:1]
	train(t, device, tune)
	want := storedWeights(t, tune.Out)
	assert.Equal(t, []string{"swapped", "plain"}, want.Domains)
	tune.Recipe.Blend = 0.25
	train(t, device, tune)
	for name, got := range storedWeights(t, tune.Out).tensors() {
		mixed := want.tensors()[name].Data
		for i, w := range base.tensors()[name].Data {
			mixed[i] = 0.75*mixed[i] + 0.25*w
		}
		assert.InDeltaSlice(t, mixed, got.Data, 1e-6, name)
	}
}

func TestATaggedBlendResumesToTheSameBytes(t *testing.T) {
	device, o := openDevice(t, 1), dialects(t, 12)
	o.Base, o.Recipe.ValidateEvery, o.Recipe.Ensemble, o.Recipe.Blend, o.Recipe.CopyShare = storedModel, 3, true, 0.3, 0.5
	assert.NotNil(t, train(t, device, o).Blended)
	want := contents(t, o.Out)
	o.Out = filepath.Join(t.TempDir(), "model")
	interrupt(t, device, o, "step 3:")
	train(t, device, o)
	assert.True(t, assert.ObjectsAreEqual(want, contents(t, o.Out)), "the resumed model differs")
	require.NoError(t, SetDomain(o.Out, o.Out, ""))
	assert.Len(t, loadAll(t, "auto", o.Out).members, 3)
}

func TestRareSubwordsFollowTheTag(t *testing.T) {
	d := new(dataset)
	d.add([]int32{50, 7, 2}, []int32{8, 2})
	source, target := d.withRareSubwords(0.999, 50, 3, 20, 1).pair(0)
	require.Greater(t, len(target), 2)
	assert.Equal(t, slices.Concat([]int32{50}, target[:len(target)-2], []int32{7, 2}), source)
}

func TestBadDomainsAreRefused(t *testing.T) {
	for message, spoil := range map[string]func(*TrainOptions){
		"cannot name a domain": func(o *TrainOptions) { o.Mix[1].Domain, o.DevMix = "a b", nil },
		`for the domain "law"`: func(o *TrainOptions) { o.Domain = "law" },
		"dev corpus swapped":   func(o *TrainOptions) { o.Mix = o.Mix[:1] },
		"needs a base":         func(o *TrainOptions) { o.Recipe.Blend = 0.5 },
	} {
		o := dialects(t, 1)
		spoil(&o)
		_, err := Train(t.Context(), openDevice(t, 1), o)
		require.ErrorIs(t, err, fault.ErrInput, message)
		assert.ErrorContains(t, err, message)
	}
}

func TestTheCheckpointKeyCoversTags(t *testing.T) {
	key := func(change func(*trainer)) string {
		tr := &trainer{model: &folder{}, sampler: sampler{data: new(dataset)}, devs: []devSet{{name: "dev", text: []devText{{pairs: counting(1, 1)}}}}}
		change(tr)
		return tr.key()
	}
	plain := key(func(*trainer) {})
	assert.NotEqual(t, plain, key(func(tr *trainer) { tr.model.Domains = []string{"it"} }))
	assert.NotEqual(t, plain, key(func(tr *trainer) { tr.devs[0].text[0].domain = "it" }))
	assert.NotEqual(t, plain, key(func(tr *trainer) { tr.Recipe.Blend = 0.5 }))

	text, err := json.Marshal(Config{Training: &Summary{}})
	require.NoError(t, err)
	assert.NotRegexp(t, "domain|blend", string(text))
	assert.Equal(t, formatVersion, storedWeights(t, storedModel).Version)
}
