package lexind

import "github.com/godali/godali/native"

// procrustes is the orthogonal W that minimises the sum of |W x_i - y_i|² over the pairs:
// W = U Vᵀ, where U Σ Vᵀ = Yᵀ X and X and Y hold a vector a row (Hu et al. 2019, equation 1).
func (p mapper) procrustes(pairs []match) native.Matrix {
	w := p.zeros(p.x.Cols(), p.x.Cols())
	defer p.scope()()
	x, y := p.rows(pairs)
	u, _, vt := p.svd(p.product(transposed(y), plain(x)))
	p.MatMul(native.MatMul{A: u, B: vt, C: w})
	return w
}

// rows returns the vectors of the pairs' source and target words.
func (p mapper) rows(pairs []match) (x, y native.Matrix) {
	sources, targets := make([]int32, len(pairs)), make([]int32, len(pairs))
	for i, m := range pairs {
		sources[i], targets[i] = m.source, m.target
	}
	return p.pick(p.x, sources), p.pick(p.y, targets)
}

// whitened maps both languages (Artetxe et al. 2018). It whitens each side of the pairs, turns the two onto each
// other, weights each axis by the root of their correlation along it, and gives each side its own variances back.
func (p mapper) whitened(pairs []match) (sourceW, targetW native.Matrix) {
	d := p.x.Cols()
	sourceW, targetW = p.zeros(d, d), p.zeros(d, d)
	defer p.scope()()
	x, y := p.rows(pairs)
	whitenX, colourX := p.roots(x)
	whitenY, colourY := p.roots(y)
	u, correlations, vt := p.svd(p.product(whitenX, plain(p.product(transposed(x), plain(y))), whitenY))
	weights := p.diagonal(correlations, 0.5)
	p.Convert(sourceW, p.product(transposed(u), colourX, plain(u), weights, transposed(u), whitenX))
	p.Convert(targetW, p.product(plain(vt), colourY, transposed(vt), weights, plain(vt), whitenY))
	return sourceW, targetW
}

// roots returns the powers -1/2 and 1/2 of mᵀ m.
func (p mapper) roots(m native.Matrix) (inverse, root factor) {
	_, values, vt := p.svd(p.product(transposed(m), plain(m)))
	power := func(n float64) factor { return plain(p.product(transposed(vt), p.diagonal(values, n), plain(vt))) }
	return power(-0.5), power(0.5)
}

// orthogonalise sets to = (1 + beta) w - beta w wᵀ w, which moves singular values towards 1. It overwrites gram.
func (s *session) orthogonalise(to, w, gram native.Matrix, beta float32) {
	s.MatMul(native.MatMul{A: w, TransposeA: true, B: w, C: gram})
	s.MatMul(native.MatMul{A: w, B: gram, Alpha: -beta, Addend: w, Beta: 1 + beta, C: to})
}
