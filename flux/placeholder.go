package flux

import (
	"encoding/hex"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/magiconair/properties"
)

// Filter is what Flux fills placeholders from.
type Filter struct {
	// Properties is nil without a filter file, and Environment without --env-filter.
	Properties  map[string]string
	Environment func(name string) (string, bool)
}

// ReadProperties reads a filter file as Java does.
func ReadProperties(text []byte) (map[string]string, error) {
	read, err := (&properties.Loader{Encoding: properties.ISO_8859_1, DisableExpansion: true}).LoadBytes(text)
	if err != nil {
		return nil, err
	}
	return read.Map(), nil
}

// Filling is a placeholder's value. One that has none stays as text, as in Flux.
type Filling struct {
	value    string
	IsFilled bool
}

var listItem = regexp.MustCompile(`^(.+)\[(\d+)]$`)

// fill follows FluxParser#getPropertyReplacement, and fails where that throws.
func (f Filter) fill(name string) (Filling, error) {
	variable, isVariable := strings.CutPrefix(name, "ENV-")
	var value string
	var isSet bool
	switch item := listItem.FindStringSubmatch(name); {
	case isVariable && f.Environment != nil:
		value, isSet = f.Environment(variable)
	case isVariable && f.Properties == nil:
		return Filling{}, fmt.Errorf("${%s} needs --env-filter, as in Flux", name)
	case f.Properties == nil:
		return Filling{}, fmt.Errorf("${%s} needs --filter with the job's properties, as in Flux", name)
	case item != nil && !isVariable:
		items := strings.Split(inner(f.Properties[item[1]]), ",")
		index, err := strconv.Atoi(item[2])
		if err != nil || index >= len(items) || len(strings.TrimSpace(items[index])) < 2 {
			return Filling{}, fmt.Errorf("${%s}: the filter has no such item", name)
		}
		value, isSet = inner(strings.TrimSpace(items[index])), true
	default:
		value, isSet = f.Properties[name]
	}
	if !isSet {
		value = "${" + name + "}"
	}
	return Filling{value, isSet}, nil
}

// inner drops brackets or quotes.
func inner(text string) string { return text[min(1, len(text)):max(min(1, len(text)), len(text)-1)] }

// Flux fills placeholders before it parses, so a file with them need not be YAML. Each is masked as a plain word that
// spells its name, and so goes through the parser and the emitter unharmed.
const maskStart, maskEnd = "ZQ7PH", "ZQ"

var (
	masked = regexp.MustCompile(maskStart + "((?:[0-9a-f]{2})+)" + maskEnd)
	// Flux fills only the last placeholder of a line, and takes its name to run to the line's last brace.
	active   = regexp.MustCompile(`^.*\$\{(.+)}`)
	inactive = regexp.MustCompile(`\$\{[^}]+}`)
)

func mask(text string) string {
	if !strings.Contains(text, "${") {
		return text
	}
	var out strings.Builder
	for line := range strings.Lines(text) {
		if found := active.FindStringSubmatch(line); found != nil && !strings.Contains(found[1], "}") {
			line = strings.ReplaceAll(line, "${"+found[1]+"}", maskStart+hex.EncodeToString([]byte(found[1]))+maskEnd)
		}
		out.WriteString(line)
	}
	return out.String()
}

func isMasked(text string) bool { return strings.Contains(text, maskStart) }

func replaceMasked(text string, with func(name string) string) string {
	if !isMasked(text) {
		return text
	}
	return masked.ReplaceAllStringFunc(text, func(word string) string {
		name, _ := hex.DecodeString(word[len(maskStart) : len(word)-len(maskEnd)]) // The pattern has vetted it.
		return with(string(name))
	})
}

func unmask(text string) string {
	return replaceMasked(text, func(name string) string { return "${" + name + "}" })
}

// fitsOneLine reports whether Flux would fill all of a masked text's placeholders, were it on one line.
func fitsOneLine(text string) bool {
	text = strings.ReplaceAll(text, "\n", " ")
	return mask(unmask(text)) == text && !inactive.MatchString(text)
}
