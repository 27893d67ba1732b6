package cluster

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
)

// readValue gives a setting the type that scheduling-keys.txt names. What it returns, it also takes.
func readValue(valueType string, value any) (any, error) {
	text := strings.ToLower(strings.TrimSpace(fmt.Sprint(value)))
	switch valueType {
	case "count", "number", "copies":
		number, err := strconv.ParseFloat(text, 64)
		if err != nil || !isQuantity(number) {
			return nil, fmt.Errorf("want a number from 0 to %g, got %q", maxQuantity, text)
		}
		if valueType != "number" && number != math.Trunc(number) {
			return nil, fmt.Errorf("want a whole number, got %v", number)
		}
		if valueType == "copies" && (number < 1 || number > MaxCopies) {
			return nil, fmt.Errorf("want 1 to %d, got %v", MaxCopies, number)
		}
		return number, nil
	case "flag":
		switch text { // Storm reads YAML 1.1, where yes and on are true.
		case "true", "yes", "on":
			return true, nil
		case "false", "no", "off":
			return false, nil
		}
		return nil, fmt.Errorf("want true or false, got %q", text)
	case "goal":
		return oneOf(text, goalPerformance, goalPrice)
	case "mode":
		return oneOf(text, string(Propose), string(Auto))
	case "clustermode":
		return oneOf(text, string(Shadow), string(Propose), string(Auto))
	case "class":
		return strings.TrimSpace(fmt.Sprint(value)), nil
	case "childopts":
		return heapOption(value), nil
	case "names":
		return readNames(value)
	case "counts":
		return readAs[map[string]int](value, "a map from topology names to counts")
	case "pools":
		return readAs[Pools](value, "a map from users to their cpu and memory")
	case "constraints":
		return readConstraints(value)
	}
	return value, nil
}

func oneOf(text string, choices ...string) (any, error) {
	if last := len(choices) - 1; !slices.Contains(choices, text) {
		return nil, fmt.Errorf("want %s or %s, got %q", strings.Join(choices[:last], ", "), choices[last], text)
	}
	return text, nil
}

func readAs[T any](value any, want string) (result T, err error) {
	text, err := json.Marshal(value)
	if err != nil || json.Unmarshal(text, &result, asPeopleType) != nil {
		return result, errors.New("want " + want)
	}
	return result, nil
}

// readNames takes a list, or one text with commas.
func readNames(value any) ([]string, error) {
	if text, err := readAs[string](value, ""); err == nil {
		return splitNames(text), nil
	}
	names, err := readAs[[]string](value, "a list of names")
	for i := range names {
		names[i] = strings.TrimSpace(names[i])
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" }), err
}

func splitNames(text string) []string {
	names := []string{}
	for name := range strings.SplitSeq(text, ",") {
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// readConstraints takes both of Storm's forms (ConstraintSolverConfig), and gives the newer.
func readConstraints(value any) (Constraints, error) {
	constraints := Constraints{}
	if pairs, err := readAs[[][]string](value, ""); err == nil {
		for _, pair := range pairs {
			if len(pair) < 2 {
				return nil, fmt.Errorf("want pairs of components, got %q", pair)
			}
			constraints[pair[0]] = Constraint{Incompatible: append(constraints[pair[0]].Incompatible, pair[1])}
		}
		return constraints, nil
	}
	byComponent, err := readAs[map[string]map[string]any](value, "a list of pairs of components, or a map from components to their constraints")
	for _, id := range slices.Sorted(maps.Keys(byComponent)) {
		if constraints[id], err = readConstraint(byComponent[id]); err != nil {
			return nil, fmt.Errorf("%s: %w", id, err)
		}
	}
	return constraints, err
}

func readConstraint(fields map[string]any) (constraint Constraint, err error) {
	const incompatible, mostOnSupervisor = "incompatibleComponents", "maxNodeCoLocationCnt"
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		switch name {
		case incompatible:
			constraint.Incompatible, err = readNames(fields[name])
		case mostOnSupervisor:
			constraint.MostOnSupervisor, err = readAs[int](fields[name], "a whole number")
			constraint.MostOnSupervisor = max(0, constraint.MostOnSupervisor) // Storm passes over one under 1.
		default:
			err = errors.New("unknown constraint" + Suggestion(name, []string{incompatible, mostOnSupervisor}))
		}
		if err != nil {
			return Constraint{}, fmt.Errorf("%s: %w", name, err)
		}
	}
	return constraint, nil
}
