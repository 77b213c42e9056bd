package avro

import (
	"strconv"

	"schemagate/validate/internal/exact"
	"schemagate/validate/internal/jsontape"
)

// Kafka Connect names its own types in the property "connect.name", and its
// converter goes by that name even where Avro sees no logical type.
const (
	connectDecimalName       = "org.apache.kafka.connect.data.Decimal"
	variableScaleDecimalName = "io.debezium.data.VariableScaleDecimal"
)

// connectScale returns the scale of a Connect decimal, which may be negative.
func connectScale(source object) (scale int, ok bool) {
	parameters, _ := source["connect.parameters"].(object)
	text, given := parameters["scale"].(string)
	if !given {
		text = numberText(parameters["scale"])
	}
	if text == "" {
		text = numberText(source["scale"])
	}
	parsed, err := strconv.ParseInt(text, 10, 32)
	return int(parsed), err == nil && source["connect.name"] == connectDecimalName
}

// applyConnectDecimal makes a decimal of one that Avro's rules leave plain, for
// example because its scale is above its precision. Connect enforces no precision.
func applyConnectDecimal(n *node, parsed properties) {
	scale, ok := parsed.Prop(propConnectScale).(float64)
	if ok && n.logical == plain && (n.kind == kindBytes || n.kind == kindFixed) {
		n.logical, n.logicalName, n.connectDecimal = logicalDecimal, "decimal", true
		n.precision, n.scale = exact.MaxDecimalDigits, int(scale)
	}
}

// isVariableScaleDecimal recognizes the record in which Debezium keeps a decimal
// whose column has no fixed scale.
func isVariableScaleDecimal(n *node, connectName string) bool {
	has := func(name string, k kind) bool {
		i, ok := n.numberOf([]byte(name))
		return ok && n.fields[i].node.kind == k && n.fields[i].node.logical == plain
	}
	return (connectName == variableScaleDecimalName || n.name == variableScaleDecimalName) &&
		len(n.fields) == 2 && has("scale", kindInt) && has("value", kindBytes)
}

// anyDecimal stands for a VariableScaleDecimal in the checks and the wording of a number.
var anyDecimal = &node{kind: kindBytes, logical: logicalBigDecimal, precision: exact.MaxDecimalDigits}

// variableScaleDecimal writes decimal text as Debezium's record. The places sent become the scale.
func (e *encoder) variableScaleDecimal(n *node, v jsontape.Value, text []byte) {
	unscaled, scale := e.scaled(anyDecimal, v, text)
	for _, f := range n.fields {
		if f.node.kind == kindInt {
			e.long(scale)
		} else {
			e.bytes(unscaled)
		}
	}
}
