package cluster

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// describeJSONError words a decoding error for the person who wrote the file: the field, and the cause.
func describeJSONError(text []byte, err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		line := 1 + bytes.Count(text[:min(int(syntax.ByteOffset), len(text))], []byte("\n"))
		return fmt.Errorf("line %d, in %s: not valid JSON: %w", line, fieldPath(syntax.JSONPointer), syntax.Err)
	}
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return err
	}
	path := fieldPath(semantic.JSONPointer)
	if errors.Is(err, json.ErrUnknownName) {
		return fmt.Errorf("%s: unknown field%s", path, Suggestion(semantic.JSONPointer.LastToken(), fieldNames(semantic.GoType)))
	}
	found := map[jsontext.Kind]string{'"': "text", '0': "a number", '[': "a list", '{': "a map", 't': "true", 'f': "false"}[semantic.JSONKind]
	const longestQuote = 40
	if length := len(semantic.JSONValue); length > 0 && length <= longestQuote && semantic.JSONKind != 'n' {
		found = string(semantic.JSONValue)
	}
	return fmt.Errorf("%s: want %s, got %s", path, describeType(semantic.GoType), cmp.Or(found, "no value"))
}

func fieldPath(pointer jsontext.Pointer) string {
	var path strings.Builder
	for token := range pointer.Tokens() {
		if path.Len() > 200 {
			break
		} else if _, err := strconv.Atoi(token); err == nil {
			path.WriteString("[" + token + "]")
		} else {
			path.WriteString("." + token)
		}
	}
	if path.Len() == 0 {
		return "the top level"
	}
	return strings.TrimPrefix(path.String(), ".")
}

func fieldNames(structType reflect.Type) []string {
	var names []string
	for _, field := range reflect.VisibleFields(structType) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			names = append(names, name)
		}
	}
	return names
}

func describeType(goType reflect.Type) string {
	switch goType.Kind() {
	case reflect.Pointer:
		return describeType(goType.Elem())
	case reflect.String:
		return "text"
	case reflect.Bool:
		return "true or false"
	case reflect.Int, reflect.Int64:
		return "a whole number"
	case reflect.Slice:
		return "a list"
	case reflect.Map, reflect.Struct:
		return "a map"
	default:
		return "a number"
	}
}
