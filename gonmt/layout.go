package gonmt

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/heap"
	"github.com/godali/godali/internal/safetensors"
	"github.com/godali/godali/native"
)

// An architecture is what tells one kind of model from another. Weights, their files, the
// loss, the optimiser and the training loop are the same for all.
type architecture interface {
	// planTeacher reserves a teacher for that many rows a side, and sentences of up to that length.
	planTeacher(plan *native.Buffer, n *network, rows, longest int) teacher
	planDecoder(plan *native.Buffer, n *network, limit batchLimit) decoder
}

// A parameter is a matrix within the one long vector that holds all of a model's weights.
type parameter struct {
	name       string
	rows, cols int
	offset     int
	sd         float64 // of its first values
	ones       [2]int  // the range of columns whose first values lie round 1
	frozen     bool
}

// stride pads a row to 16 bytes in either working type. The padding has no gradient, and stays 0.
func (p *parameter) stride() int { return (p.cols + 7) &^ 7 }

func (p *parameter) size() int { return p.rows * p.stride() }

// in is the parameter's part of a device's vector that is laid out as the weights are.
func (p *parameter) in(vector native.Matrix) native.Matrix {
	return vector.ColRange(p.offset, p.offset+p.size()).Reshape(p.rows, p.stride()).ColRange(0, p.cols)
}

// row is row i of the parameter, in such a vector on the host.
func (p *parameter) row(vector []float32, i int) []float32 {
	return vector[p.offset+i*p.stride():][:p.cols]
}

// dense reports whether no padding lies between the rows.
func (p *parameter) dense() bool { return p.rows == 1 || p.cols == p.stride() }

// linear is y = x weight' + bias. The bias may be nil.
type linear struct{ weight, bias *parameter }

// A layout names a model's weights and places them in one vector.
type layout struct {
	Shape
	architecture
	vocabulary       int           // of the target
	embeddings       [2]*parameter // of each side; one and the same for a joint vocabulary
	projection       linear        // turns the decoder's output into logits
	matrices         []*parameter  // of the linear layers; they come first in the vector
	others           []*parameter
	matrixSize, size int
}

// newLayout lays out a model whose source and target have that many ids.
func newLayout(shape Shape, vocabularies [2]int) *layout {
	l := &layout{Shape: shape, vocabulary: vocabularies[targetSide]}
	if l.Recurrent {
		l.architecture = newRecurrent(l, vocabularies)
	} else {
		l.architecture = newTransformer(l, vocabularies)
	}
	for _, p := range l.parameters() {
		p.offset = l.size
		l.size += p.size()
	}
	l.matrixSize = l.others[0].offset
	if output := *l.projection.weight; output.rows > l.vocabulary { // it is tied to embeddings that end in tags
		output.rows, l.projection.weight = l.vocabulary, &output
	}
	return l
}

func (l *layout) parameters() []*parameter { return slices.Concat(l.matrices, l.others) }

// newEmbeddings adds a table for each side, or one for both.
func (l *layout) newEmbeddings(vocabularies [2]int, width int, sd float64) {
	rows := vocabularies[targetSide]
	if !l.SeparateVocabularies {
		rows = vocabularies[sourceSide]
	}
	l.embeddings[targetSide] = l.newTable("embedding.weight", rows, width, sd)
	l.embeddings[sourceSide] = l.embeddings[targetSide]
	if l.SeparateVocabularies {
		l.embeddings[sourceSide] = l.newTable("source_embedding.weight", vocabularies[sourceSide], width, sd)
	}
}

// newTable adds a parameter that is no layer's matrix.
func (l *layout) newTable(name string, rows, cols int, sd float64) *parameter {
	p := &parameter{name: name, rows: rows, cols: cols, sd: sd}
	l.others = append(l.others, p)
	return p
}

func (l *layout) newMatrix(name string, in, out int, gain float64) *parameter {
	p := &parameter{name: name, rows: out, cols: in, sd: gain / math.Sqrt(float64(in))}
	l.matrices = append(l.matrices, p)
	return p
}

func (l *layout) newVector(name string, n int) *parameter { return l.newTable(name, 1, n, 0) }

func (l *layout) newLinear(name string, in, out int, gain float64) linear {
	return linear{l.newMatrix(name+".weight", in, out, gain), l.newVector(name+".bias", out)}
}

// freeze marks the parameters that [Recipe].Freeze names.
func (l *layout) freeze(names string) error {
	if names == "" {
		return nil
	}
	var groups []string
	for _, p := range l.parameters() {
		group, _, _ := strings.Cut(p.name, ".")
		groups = append(groups, group)
	}
	slices.Sort(groups)
	for name := range strings.SplitSeq(names, ",") {
		found := false
		for _, p := range append(l.parameters(), l.projection.weight) {
			if strings.HasPrefix(p.name+".", strings.TrimSpace(name)+".") {
				p.frozen, found = true, true
			}
		}
		if !found {
			return fault.Input("cannot freeze %q: the model's tensors start with %s", name, strings.Join(slices.Compact(groups), ", "))
		}
	}
	if !slices.ContainsFunc(l.parameters(), func(p *parameter) bool { return !p.frozen }) {
		return fault.Input("freezing %s leaves nothing to train", names)
	}
	return nil
}

// randomWeights draws the weights that training starts from.
func (l *layout) randomWeights(seed uint64) []float32 {
	random := rand.New(rand.NewPCG(seed, math.MaxUint64))
	weights := make([]float32, l.size)
	for _, p := range l.parameters() {
		for i := range p.rows {
			row := p.row(weights, i)
			for j := range row {
				if row[j] = float32(p.sd * random.NormFloat64()); j >= p.ones[0] && j < p.ones[1] {
					row[j]++
				}
			}
		}
	}
	if t, ok := l.architecture.(*transformer); ok {
		t.prime(weights)
	}
	return weights
}

// shapes names the parameters, without their data.
func (l *layout) shapes() (tensors []safetensors.Tensor) {
	for _, p := range l.parameters() {
		t := safetensors.Tensor{Name: p.name, Shape: []int{p.rows, p.cols}}
		if p.rows == 1 {
			t.Shape = t.Shape[1:]
		}
		tensors = append(tensors, t)
	}
	return tensors
}

// tensors names the parts of a weight vector. Those of dense parameters, which
// are all of a Transformer's, are views of it; the others are copies.
func (l *layout) tensors(weights []float32) []safetensors.Tensor {
	tensors := l.shapes()
	for k, p := range l.parameters() {
		t := &tensors[k]
		t.Data = weights[p.offset:][:p.rows*p.cols]
		if !p.dense() {
			t.Data = make([]float32, 0, len(t.Data))
			for i := range p.rows {
				t.Data = append(t.Data, p.row(weights, i)...)
			}
		}
	}
	return tensors
}

// readWeights reads a file of the tensors.
func (l *layout) readWeights(path string) ([]float32, error) {
	weights := heap.Large[float32](l.size)
	tensors := l.tensors(weights)
	if _, err := safetensors.Read(path, tensors); err != nil {
		return nil, err
	}
	for k, p := range l.parameters() {
		for i := 0; i < p.rows && !p.dense(); i++ {
			copy(p.row(weights, i), tensors[k].Data[i*p.cols:])
		}
	}
	return weights, nil
}

// tokenWeights counts the weights that multiply each source token, and each target token.
func (l *layout) tokenWeights() (source, target float64) {
	for _, p := range l.matrices {
		if n := float64(p.rows * p.cols); strings.HasPrefix(p.name, "encoder.") || strings.Contains(p.name, ".memory.") {
			source += n
		} else {
			target += n
		}
	}
	return source, target + float64(l.projection.weight.rows*l.projection.weight.cols)
}
