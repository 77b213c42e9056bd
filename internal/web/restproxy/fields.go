package restproxy

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"schemagate/internal/files/split"
	"schemagate/internal/problem"
)

// readObject calls member for each field of the walker's next value. As in REST
// Proxy, a field that is not known is an error: a misspelt "key" would
// otherwise send the record to any partition.
func readObject(walker *split.Walker, place string, known []string, member func(name string) error) error {
	var seen uint64
	return walker.Object(place, func(name string) error {
		i := slices.Index(known, name)
		if i < 0 {
			return unprocessable.New("Unrecognized field %.40q: %s takes only %s", name, place, strings.Join(known, ", "))
		}
		if seen&(1<<i) != 0 {
			return unprocessable.New("%s has %q twice", place, name)
		}
		seen |= 1 << i
		if walker.SkipNull() {
			return nil
		}
		return member(name)
	})
}

// readField reads the value of one field whole, and gives it to set. An error from set says what
// the field must be, and readField puts the field's name and place before it.
func readField(walker *split.Walker, place, name string, set func(name string, value jsontext.Value) error) error {
	value, err := walker.Value()
	if err != nil {
		return err
	}
	return inField(place, name, set(name, value))
}

// readFields is readObject for fields that are all read by readField.
func readFields(walker *split.Walker, place string, known []string, set func(name string, value jsontext.Value) error) error {
	return readObject(walker, place, known, func(name string) error { return readField(walker, place, name, set) })
}

func inField(place, name string, err error) error {
	if err == nil {
		return nil
	}
	known := problem.Of(err)
	return known.Kind.New("%q in %s %s", name, place, known.Detail)
}

var errNotInteger = problem.BadRequest.New("must be a whole number of 32 bits")

// integer takes "7" as well as 7, as REST Proxy does.
func integer(value jsontext.Value) (int, error) {
	number, err := strconv.ParseInt(string(bytes.Trim(value, `"`)), 10, 32)
	if err != nil {
		return 0, errNotInteger
	}
	return int(number), nil
}

func optionalInteger(value jsontext.Value) (*int, error) {
	number, err := integer(value)
	return &number, err
}

func text(value jsontext.Value) (string, error) {
	unquoted, err := unquote(value)
	return string(unquoted), err
}
