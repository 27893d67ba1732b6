package flux

import (
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// kind is a scalar's type in YAML 1.1, which Flux chooses constructors by.
type kind string

const (
	text    kind = "text"
	boolean kind = "boolean"
	integer kind = "integer"
	float   kind = "float"
	null    kind = "null"
	// spelled is equal only to the same spelling: a date, a number in base 60, or a placeholder that brings YAML of its own.
	spelled kind = "spelled"
)

var (
	words = func() map[string][2]string {
		all := map[string][2]string{"": {string(null)}, "~": {string(null)}}
		for word, meaning := range map[string][2]string{
			"yes": {string(boolean), "true"}, "true": {string(boolean), "true"}, "on": {string(boolean), "true"}, "null": {string(null)},
			"no": {string(boolean), "false"}, "false": {string(boolean), "false"}, "off": {string(boolean), "false"},
		} {
			all[word], all[strings.ToUpper(word)], all[strings.ToUpper(word[:1])+word[1:]] = meaning, meaning, meaning
		}
		return all
	}()
	integerForm = regexp.MustCompile(`^[-+]?(0|[1-9][\d_]*|0b_*[01][01_]*|0_*[0-7][0-7_]*|0x_*[[:xdigit:]][[:xdigit:]_]*)$`)
	floatForm   = regexp.MustCompile(`^[-+]?((\d[\d_]*\.[\d_]*|\.[\d_]+)([eE][-+]?\d+)?|\d[\d_]*[eE][-+]?\d+)$`)
	spelledForm = regexp.MustCompile(`(?i)^[-+]?(\d[\d_]*(:[0-5]?\d)+(\.[\d_]*)?|\.inf|\.nan)$|^\d{4}-\d\d?-\d\d?`)
	// plainForm is one scalar wherever it stands unquoted.
	plainForm = regexp.MustCompile(`^(-?[\w./+]([\w./:@+= -]*[\w./@+=-])?)?$`)
)

// typed gives an unquoted scalar's type, and one spelling for each value.
func typed(plain string) (kind, string) {
	if meaning, isWord := words[plain]; isWord {
		return kind(meaning[0]), meaning[1]
	} else if !strings.ContainsAny(plain[:1], "0123456789+-.") {
		return text, plain
	}
	digits := strings.ReplaceAll(plain, "_", "")
	switch {
	case integerForm.MatchString(plain) && len(plain) < 100:
		number, _ := new(big.Int).SetString(digits, 0)
		return integer, number.String()
	case floatForm.MatchString(plain):
		number, _ := strconv.ParseFloat(digits, 64) // Past its range, Java too has infinity.
		return float, strconv.FormatFloat(number, 'g', -1, 64)
	case spelledForm.MatchString(plain) || integerForm.MatchString(plain):
		return spelled, plain
	}
	return text, plain
}

// meaning is that of a scalar once its text has become filled.
func meaning(n *yaml.Node, filled string) (kind, string) {
	isFilled := filled != n.Value
	switch {
	case n.Style&yaml.TaggedStyle != 0 && (n.Tag != "!!str" || isFilled):
		return spelled, n.Tag + " " + strconv.Itoa(int(n.Style)) + " " + filled
	case n.Style == 0 && (!isFilled || plainForm.MatchString(filled) && !strings.Contains(filled, ": ") && filled != ""):
		return typed(filled)
	case n.Style == 0,
		isFilled && n.Style == yaml.DoubleQuotedStyle && strings.ContainsAny(filled, `"\`),
		isFilled && n.Style == yaml.SingleQuotedStyle && strings.Contains(filled, "'"):
		return spelled, strconv.Itoa(int(n.Style)) + " " + n.Value + " " + filled
	}
	return text, filled
}
