package glossary

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

var entries = [][2]string{
	{"Herz", "heart"},
	{"akutes Herz-Versagen", "acute  heart failure"},
	{"akutes", "acute"},
	{"essen", "eat"},
	{"Essen", "food"},
	{"心脏", "heart"},
	{" ", "blank"},
	{"leer", ""},
}

func found(g *Glossary, line string) (got []string) {
	for m := range g.Matches(line) {
		got = append(got, line[m.Start:m.End]+"="+m.Translation)
	}
	return got
}

func TestMatches(t *testing.T) {
	g := New(entries, Source)
	assert.Equal(t, 6, g.Len())
	for line, want := range map[string][]string{
		"Ein AKUTES \therz - versagen. ": {"AKUTES \therz - versagen=acute heart failure"},
		"akutes Herz-Kreislauf":          {"akutes=acute", "Herz=heart"},
		"Herzen, leer":                   nil,
		"Essen essen ESSEN":              {"Essen=food", "essen=eat", "ESSEN=eat"},
		"他的心脏很好":                         {"心脏=heart"},
	} {
		assert.Equal(t, want, found(g, line), line)
	}
	assert.Empty(t, found(nil, "Herz"))
}

func TestTheTargetColumnIsMatchedLikewise(t *testing.T) {
	assert.Equal(t, []string{"Acute heart failure=akutes Herz-Versagen", "heart=Herz"},
		found(New(entries, Target), "Acute heart failure of the heart"))
}
