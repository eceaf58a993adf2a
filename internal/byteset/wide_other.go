//go:build !amd64

package byteset

func (s *Set) appendWide(places []int32, _ string) (_ []int32, done int) { return places, 0 }
