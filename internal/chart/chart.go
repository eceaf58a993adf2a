// Package chart lays out line charts, for a template to draw as SVG.
package chart

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// The picture's size, and the edges of the area inside the axes.
const (
	width, height            = 420, 250
	left, right, top, bottom = 54, 404, 12, 206
)

// A Series is one line. Its points are x and y, in order of x.
type Series struct {
	Name   string
	Points [][2]float64
	Level  bool // a dashed line across the chart, at the y of its one point
	Style  int  // tells the template which colour to use
}

// A Chart is a picture in the coordinates of its ViewBox.
type Chart struct {
	Title, XLabel, YLabel    string
	ViewBox                  string
	Left, Right, Top, Bottom float64
	XTicks, YTicks           []Tick
	Lines                    []Line
}

// A Tick is a labelled place on an axis.
type Tick struct {
	At    float64
	Label string
}

// A Line is a series, placed.
type Line struct {
	Series
	Path string // the points of a polyline
	Dots []Dot  // none if they would crowd the line
}

// A Dot is a point, with its values as text.
type Dot struct {
	X, Y  float64
	Label string
}

const maxDots = 25

// New lays out a chart. At least one series must be more than a level.
// The x axis is logarithmic where the values are few and span a wide range, as data sizes do.
func New(title, xLabel, yLabel string, series []Series) Chart {
	c := Chart{
		Title: title, XLabel: xLabel, YLabel: yLabel, ViewBox: fmt.Sprintf("0 0 %d %d", width, height),
		Left: left, Right: right, Top: top, Bottom: bottom,
	}
	var xs, ys []float64
	for _, s := range series {
		for _, p := range s.Points {
			if ys = append(ys, p[1]); !s.Level {
				xs = append(xs, p[0])
			}
		}
	}
	slices.Sort(xs)
	var x, y func(float64) float64
	x, c.XTicks = horizontal(slices.Compact(xs))
	y, c.YTicks = linear(slices.Min(ys), slices.Max(ys), bottom, top)
	for _, s := range series {
		line := Line{Series: s}
		var path []string
		for _, p := range s.Points {
			if s.Level {
				path = []string{fmt.Sprintf("%d,%g %d,%[2]g", left, y(p[1]), right)}
				break
			}
			path = append(path, fmt.Sprintf("%g,%g", x(p[0]), y(p[1])))
			if len(s.Points) <= maxDots {
				line.Dots = append(line.Dots, Dot{x(p[0]), y(p[1]), fmt.Sprintf("%s: %.2f at %s", s.Name, p[1], number(p[0]))})
			}
		}
		line.Path = strings.Join(path, " ")
		c.Lines = append(c.Lines, line)
	}
	return c
}

// horizontal makes the axis of the distinct, sorted values xs. A few round ones are their own ticks.
func horizontal(xs []float64) (place func(float64) float64, ticks []Tick) {
	const few, wide, labelRoom = 8, 12, 44
	low, high := xs[0], xs[len(xs)-1]
	switch {
	case len(xs) <= few && low > 0 && high > wide*low:
		byLog := scale(math.Log(low), math.Log(high), left+8, right-8)
		place = func(v float64) float64 { return byLog(math.Log(v)) }
	case len(xs) > few || len(xs) == 1 || slices.ContainsFunc(xs, func(v float64) bool { return len(number(v)) > 4 }):
		return linear(low, high, left, right)
	default:
		place = scale(low, high, left+8, right-8)
	}
	for _, v := range xs {
		if len(ticks) == 0 || place(v)-ticks[len(ticks)-1].At >= labelRoom {
			ticks = append(ticks, Tick{place(v), number(v)})
		}
	}
	return place, ticks
}

// linear makes an axis that covers low to high in steps of 1, 2 or 5 times a power of ten.
func linear(low, high, from, to float64) (place func(float64) float64, ticks []Tick) {
	const maxSteps = 5
	if high-low < 0.01 {
		high = low + 1
	}
	step := math.Pow(10, math.Floor(math.Log10((high-low)/maxSteps)))
	for _, factor := range []float64{2, 2.5, 2} {
		if (high-low)/step > maxSteps {
			step *= factor
		}
	}
	first, last := math.Floor(low/step), math.Ceil(high/step)
	place = scale(first*step, last*step, from, to)
	for i := first; i <= last; i++ {
		ticks = append(ticks, Tick{place(i * step), number(i * step)})
	}
	return place, ticks
}

func scale(low, high, from, to float64) func(float64) float64 {
	return func(v float64) float64 { return math.Round(10*(from+(to-from)*(v-low)/(high-low))) / 10 }
}

// number writes a value in at most four digits, with k for thousands and M for millions.
func number(v float64) string {
	unit := ""
	switch {
	case v >= 1e6:
		v, unit = v/1e6, "M"
	case v >= 1e3:
		v, unit = v/1e3, "k"
	}
	v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'g', 4, 64), 64)
	return strconv.FormatFloat(v, 'f', -1, 64) + unit
}
