package gonmt

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/fault"
)

// The formats that [Export] writes.
const (
	// CTranslate2 takes any Transformer, and gives each sentence its default tag.
	CTranslate2 = "ctranslate2"
	// HuggingFace is transformers' Marian layout, for a model that [Import] wrote or that was fine-tuned from one.
	HuggingFace = "huggingface"
)

// An exporter writes a model's files into a folder, except the config.json that it returns.
type exporter func(f *folder, dir string) (config map[string]any, err error)

var exporters = map[string]exporter{CTranslate2: exportCTranslate2, HuggingFace: exportHuggingFace}

// exportMark is the entry of an exported config.json that tells our folders from those of other tools.
const exportMark = "godali_export"

// Export writes the model in dir, with its tokeniser, to the folder out in another program's format.
// It replaces an earlier export in that format, and refuses any other folder that is not empty.
func Export(dir, format, out string) error {
	export, known := exporters[format]
	if !known {
		return fault.Input("unknown format %q: use %s or %s", format, CTranslate2, HuggingFace)
	}
	if entries, _ := os.ReadDir(out); len(entries) > 0 {
		var config map[string]any
		text, _ := os.ReadFile(filepath.Join(out, configFile))
		if json.Unmarshal(text, &config) != nil || config[exportMark] != format {
			return fault.Input("%s holds files that are not an earlier %s export: choose another folder", out, format)
		}
	}
	f, err := readFolder(dir)
	if err != nil {
		return err
	}
	if f.Architecture != "transformer" {
		return fault.Input("%s is not a Transformer, and only those can be exported", dir)
	}
	if !slices.Equal(f.weightFiles(), []string{weightsFile}) {
		return fault.Input(`%s is an ensemble, and an export is one model: to export %s alone, remove "weights" from its %s`, dir, weightsFile, configFile)
	}
	return atomicfile.WriteDir(out, func(tmp string) error {
		config, err := export(f, tmp)
		if err != nil {
			return err
		}
		config[exportMark] = format
		return errors.Join(f.subwords.save(tmp), atomicfile.WriteJSON(filepath.Join(tmp, configFile), config))
	}, slices.Concat(modelFiles(), ctranslate2Vocabularies)...)
}
