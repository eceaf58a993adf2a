// Package seq builds streams, whose last element may be an error, from others.
// A result can be ranged over again if its inputs can.
package seq

import "iter"

// Of yields the values.
func Of[T any](values ...T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for _, v := range values {
			if !yield(v, nil) {
				return
			}
		}
	}
}

// Concat yields each stream in turn.
func Concat[T any](streams ...iter.Seq2[T, error]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for _, stream := range streams {
			for v, err := range stream {
				if !yield(v, err) || err != nil {
					return
				}
			}
		}
	}
}

// Filter yields the values that keep accepts.
func Filter[T any](values iter.Seq2[T, error], keep func(T) bool) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for v, err := range values {
			if (err != nil || keep(v)) && !yield(v, err) {
				return
			}
		}
	}
}

// Map yields what convert makes of each value.
func Map[T, U any](values iter.Seq2[T, error], convert func(T) U) iter.Seq2[U, error] {
	return func(yield func(U, error) bool) {
		for v, err := range values {
			if err != nil {
				yield(*new(U), err)
				return
			}
			if !yield(convert(v), nil) {
				return
			}
		}
	}
}

// FlatMap yields the parts that split makes of each value.
func FlatMap[T, U any](values iter.Seq2[T, error], split func(T) iter.Seq[U]) iter.Seq2[U, error] {
	return func(yield func(U, error) bool) {
		for v, err := range values {
			if err != nil {
				yield(*new(U), err)
				return
			}
			for part := range split(v) {
				if !yield(part, nil) {
					return
				}
			}
		}
	}
}
