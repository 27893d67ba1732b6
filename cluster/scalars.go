package cluster

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// asPeopleType takes the spellings of a value that cannot mean anything else: 2.0 or "2" for 2, a bare price
// where text is wanted, and SHUFFLE as Flux has it. A field with no value counts as left out, and not as zero.
var asPeopleType = json.WithUnmarshalers(json.JoinUnmarshalers(
	json.UnmarshalFromFunc(readNumber[float64]),
	json.UnmarshalFromFunc(readNumber[int]),
	json.UnmarshalFromFunc(readWord[Rules]),
	json.UnmarshalFromFunc(readWord[Kind]),
	json.UnmarshalFromFunc(readWord[Grouping]),
	json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, text *string) error {
		if decoder.PeekKind() != '0' {
			return errors.ErrUnsupported
		}
		number, err := decoder.ReadValue()
		*text = string(number)
		return err
	}),
))

func readNumber[T int | float64](decoder *jsontext.Decoder, target *T) error {
	container, _ := decoder.StackIndex(decoder.StackDepth())
	value, err := decoder.ReadValue()
	if err != nil || value.Kind() == 'n' && container != '[' {
		return err
	}
	number, err := strconv.ParseFloat(strings.Trim(string(value), `" `), 64)
	if err != nil || math.IsInf(number, 0) || float64(T(number)) != number {
		return &json.SemanticError{JSONKind: value.Kind(), JSONValue: value.Clone(), Err: errors.New("not such a number")}
	}
	*target = T(number)
	return nil
}

func readWord[T ~string](decoder *jsontext.Decoder, target *T) error {
	if decoder.PeekKind() == 'n' {
		return decoder.SkipValue()
	}
	var word string
	err := json.UnmarshalDecode(decoder, &word)
	*target = T(strings.ToLower(strings.TrimSpace(word)))
	return err
}
