package celrule

import (
	"strings"

	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"google.golang.org/protobuf/proto"

	"schemagate/validate/internal/codec"
)

// What one unit of cost buys. A unit is about as long as CEL takes to read a field.
const (
	bytesRead     = 16
	bytesWritten  = 4
	pairsCompared = 128 // of characters, in a search
	statesTried   = 16  // a character against an instruction of a pattern
	timeZoneCost  = 200 // each use loads the zone anew
)

// tariff prices calls by their arguments' sizes. cel-go's own prices go by
// overload, and so charge 1 for any call on a value of dynamic type, which
// every field of a record is.
type tariff struct {
	limit    uint64
	patterns patterns
}

// CallCost is charged after each call.
func (t tariff) CallCost(function, _ string, args []ref.Val, result ref.Val) *uint64 {
	cost := t.price(function, args)
	if parts, ok := result.(traits.Lister); ok && function == "split" {
		cost += sizeOf(parts)
	}
	if number, ok := result.(types.Double); ok && function == overloads.TypeConvertDouble && codec.SlowFloat([]byte(textOf(args[0])), float64(number)) {
		cost += codec.SlowFloatSteps / stepsPerUnit
	}
	return &cost
}

func (t tariff) price(function string, args []ref.Val) uint64 {
	cost := uint64(1)
	for _, arg := range args {
		cost += lengthOf(arg) / bytesRead
	}
	switch {
	case function == "format", strings.HasPrefix(function, "math.@"):
		return cost + weight(args[len(args)-1], t.limit)
	case function == "join":
		return cost + weight(args[0], t.limit) + sizeOf(args[0])*lengthOf(args[len(args)-1])/bytesWritten
	case len(args) < 2:
		return cost
	}
	return cost + t.pairPrice(function, args)
}

func (t tariff) pairPrice(function string, args []ref.Val) uint64 {
	left, right := args[0], args[1]
	_, rightIsList := right.(traits.Lister)
	switch {
	case function == operators.Equals, function == operators.NotEquals:
		if left.Type() == right.Type() && sizeOf(left) == sizeOf(right) {
			return weight(left, t.limit) - 1
		}
	case function == operators.In && rightIsList:
		return weight(right, t.limit)
	case function == operators.Add && rightIsList:
		return sizeOf(right)
	case function == "indexOf", function == "lastIndexOf":
		return lengthOf(left) * lengthOf(right) / pairsCompared
	case function == "replace":
		return uint64(strings.Count(textOf(left), textOf(right))) * lengthOf(args[2]) / bytesWritten
	case function == overloads.Matches:
		return t.matchPrice(textOf(left), textOf(right))
	case strings.HasPrefix(function, "get"):
		return timeZoneCost
	}
	return 0
}

func (t tariff) matchPrice(text, source string) uint64 {
	if constant, ok := t.patterns.constants[source]; ok {
		return uint64(len(text)) * constant.instructions / statesTried
	}
	const compilations = 16 // to price it and to run it, each slower than a match
	if least := uint64(len(source)) * compilations; least > t.limit && t.patterns.anyLength {
		return least // compiling it to learn more would take too long
	}
	compiled, _ := t.patterns.get(source)
	return compiled.instructions*compilations + uint64(len(text))*compiled.instructions/statesTried
}

// weight is the cost of visiting all of a value. It stops counting past most.
func weight(value ref.Val, most uint64) uint64 {
	total := 1 + lengthOf(value)/bytesRead
	switch value := value.(type) {
	case traits.Iterable:
		entries, isMap := value.(traits.Mapper)
		for items := value.Iterator(); total <= most && items.HasNext() == types.True; {
			item := items.Next()
			if isMap {
				total++
				item = entries.Get(item)
			}
			total += weight(item, most-min(total, most))
		}
	case traits.FieldTester:
		if message, ok := value.(ref.Val).Value().(proto.Message); ok {
			total += uint64(proto.Size(message))
		}
	}
	return total
}

// sizeOf returns the size of a list or map, and 0 for anything else.
func sizeOf(value ref.Val) uint64 {
	if _, ok := value.(traits.Iterable); ok {
		size, _ := value.(traits.Sizer).Size().(types.Int)
		return uint64(size)
	}
	return 0
}

// lengthOf returns the bytes in a string or bytes value, and 0 for anything else.
func lengthOf(value ref.Val) uint64 {
	bytes, _ := value.(types.Bytes)
	return uint64(len(bytes) + len(textOf(value)))
}

func textOf(value ref.Val) string {
	text, _ := value.(types.String)
	return string(text)
}
