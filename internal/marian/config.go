// Package marian reads the settings and the tokeniser of a Marian model as Hugging Face's transformers stores it.
package marian

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
)

const (
	configFile = "config.json"
	// MaxVocabulary is the most subwords of a side.
	MaxVocabulary = 1 << 22
)

// Config is the part of config.json that decides what a model computes.
type Config struct {
	ModelType          string `json:"model_type"`
	EncoderLayers      int    `json:"encoder_layers"`
	DecoderLayers      int    `json:"decoder_layers"`
	Width              int    `json:"d_model"`
	EncoderFeedForward int    `json:"encoder_ffn_dim"`
	DecoderFeedForward int    `json:"decoder_ffn_dim"`
	EncoderHeads       int    `json:"encoder_attention_heads"`
	DecoderHeads       int    `json:"decoder_attention_heads"`
	Activation         string `json:"activation_function"`
	ScaleEmbedding     bool   `json:"scale_embedding"`
	Positions          int    `json:"max_position_embeddings"`
	SourceVocabulary   int    `json:"vocab_size"`
	TargetVocabulary   int    `json:"decoder_vocab_size"`
	SharedEmbeddings   bool   `json:"share_encoder_decoder_embeddings"`
}

// ReadConfig reads a folder's config.json, and refuses what OPUS-MT's architecture does not cover.
func ReadConfig(dir string) (Config, error) {
	c := Config{Activation: "gelu", Positions: 1024, SharedEmbeddings: true} // transformers' defaults
	path := filepath.Join(dir, configFile)
	if _, err := os.Stat(path); err != nil {
		return c, fault.Input("%s is not a Hugging Face model folder (download a model first: hf download NAME --local-dir FOLDER): %w", dir, err)
	}
	if _, err := readJSON(path, &c); err != nil {
		return c, err
	}
	if c.TargetVocabulary = cmp.Or(c.TargetVocabulary, c.SourceVocabulary); c.SharedEmbeddings {
		c.TargetVocabulary = c.SourceVocabulary
	}
	if err := c.check(); err != nil {
		return c, fault.Input("%s: %w", path, err)
	}
	return c, nil
}

func (c Config) check() error {
	switch {
	case c.ModelType != "marian":
		return fmt.Errorf("model_type is %q: only Marian models, such as OPUS-MT's, can be imported", c.ModelType)
	case c.Activation != "swish" && c.Activation != "silu" && c.Activation != "relu":
		return fmt.Errorf("activation_function is %q: only swish, silu and relu are supported", c.Activation)
	case !c.ScaleEmbedding:
		return errors.New("scale_embedding is false, which is not supported")
	case c.EncoderFeedForward != c.DecoderFeedForward || c.EncoderHeads != c.DecoderHeads:
		return errors.New("encoder and decoder differ in ffn_dim or attention_heads, which is not supported")
	case c.Positions < 2:
		return errors.New("max_position_embeddings is below 2")
	case min(c.SourceVocabulary, c.TargetVocabulary) < 1 || max(c.SourceVocabulary, c.TargetVocabulary) > MaxVocabulary:
		return fmt.Errorf("vocab_size and decoder_vocab_size must be 1 to %d", MaxVocabulary)
	}
	return nil
}

// Entries returns all that config.json must hold for transformers to load the model in fp32.
func (c Config) Entries(g Generation) map[string]any {
	c.ModelType, c.ScaleEmbedding = "marian", true
	entries := map[string]any{"architectures": []string{"MarianMTModel"}, "is_encoder_decoder": true}
	text, _ := json.Marshal(c) // plain fields never fail
	_ = json.Unmarshal(text, &entries)
	for _, name := range idSettings {
		entries[name] = g.settings[name]
	}
	return entries
}

// readJSON decodes a file into value, and returns its bytes.
func readJSON(path string, value any) ([]byte, error) {
	text, err := corpus.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(text, value); err != nil {
		return nil, fault.Input("%s is damaged: %w", path, err)
	}
	return text, nil
}
