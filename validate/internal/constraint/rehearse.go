package constraint

import (
	"errors"
	"slices"
	"time"

	pb "buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"buf.build/go/protovalidate"
	pvcel "buf.build/go/protovalidate/cel"
	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"schemagate/validate/internal/celrule"
)

// The meter cannot see what a CEL rule does with a value that it has read, such
// as looping over the result of split, and the library takes no cost limit. So a
// rule that can be costly is first run here, under the limit of business rules,
// and the library gets its turn only if that was within the budget.

// costlyRule is such a rule, with what it is run on.
type costlyRule struct {
	*celrule.Rehearsal
	subject subject
	// rule and rules are the variables of a predefined rule.
	rule, rules any
}

// subject is what a rule calls "this".
type subject int

const (
	wholePart subject = iota
	eachItem          // of a list, or each key of a map
	eachValue         // of a map
)

// newEnvironment has the library's functions and the schema's types.
func (s *Set) newEnvironment() (*cel.Env, error) {
	messages := make([]any, len(s.messages))
	for i, m := range s.messages {
		messages[i] = dynamicpb.NewMessage(m)
	}
	return cel.NewEnv(cel.Lib(pvcel.NewLibrary()), cel.Types(messages...))
}

// noteCostly finds the costly rules among a part's rules, or among those for its items, keys or values.
func (s *Set) noteCostly(part protoreflect.Descriptor, rules proto.Message, of subject) (err error) {
	note := func(declared []*pb.Rule, expressions []string, costly costlyRule) {
		for _, rule := range declared {
			expressions = append(slices.Clip(expressions), rule.GetExpression())
		}
		for _, expression := range expressions {
			err = errors.Join(err, s.noteIfCostly(part, expression, costly))
		}
	}
	field, _ := rules.(*pb.FieldRules)
	custom, ok := rules.(customRules)
	if !ok || field.GetIgnore() == pb.Ignore_IGNORE_ALWAYS {
		return nil
	}
	if note(custom.GetCel(), custom.GetCelExpression(), costlyRule{subject: of}); field == nil {
		return err
	}
	if kind := field.ProtoReflect().WhichOneof(field.ProtoReflect().Descriptor().Oneofs().ByName("type")); kind != nil {
		typed := field.ProtoReflect().Get(kind).Message()
		for option, value := range typed.Range {
			if option.IsExtension() {
				predefined, _ := protovalidate.ResolvePredefinedRules(option) // study reports the error
				note(predefined.GetCel(), nil, costlyRule{subject: of, rule: value.Interface(), rules: typed.Interface()})
			}
		}
	}
	return errors.Join(err, s.noteCostly(part, field.GetRepeated().GetItems(), eachItem),
		s.noteCostly(part, field.GetMap().GetKeys(), eachItem), s.noteCostly(part, field.GetMap().GetValues(), eachValue))
}

func (s *Set) noteIfCostly(part protoreflect.Descriptor, expression string, rule costlyRule) (err error) {
	if s.env == nil {
		if s.env, err = s.newEnvironment(); err != nil {
			return err
		}
	}
	if rule.Rehearsal, err = celrule.NewRehearsal(s.env, expression); err == nil && rule.Rehearsal != nil {
		s.costly[part] = append(s.costly[part], rule)
	}
	return err
}

// rehearse charges for the costly rules of one part of a message. limit is the record's whole budget.
func (s *Set) rehearse(message protoreflect.Message, part protoreflect.Descriptor, budget *meter, limit int) {
	rules := s.costly[part]
	field, isField := part.(protoreflect.FieldDescriptor)
	if len(rules) == 0 || isField && field.HasPresence() && !message.Has(field) {
		return
	}
	whole := s.env.CELTypeAdapter().NativeToValue(message.Interface())
	if object, ok := whole.(traits.Indexer); ok && isField {
		whole = object.Get(types.String(field.Name()))
	}
	for _, rule := range rules {
		variables := map[string]any{"rule": rule.rule, "rules": rule.rules, "now": time.Now()}
		rule.subject.each(whole, func(this ref.Val) {
			variables["this"] = this
			steps, err := rule.Steps(variables, limit, budget.started)
			if err != nil {
				budget.abandon(err)
			}
			budget.spend(steps)
		})
	}
}

func (of subject) each(whole ref.Val, visit func(ref.Val)) {
	container, ok := whole.(traits.Iterable)
	if of == wholePart || !ok {
		visit(whole)
		return
	}
	for items := container.Iterator(); items.HasNext() == types.True; {
		item := items.Next()
		if entries, ok := whole.(traits.Mapper); ok && of == eachValue {
			item = entries.Get(item)
		}
		visit(item)
	}
}
