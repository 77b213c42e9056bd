package celrule

import (
	"fmt"
	"math"
	"slices"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/functions"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"
)

// plannedRule is a rule that is ready to run under one cost limit.
type plannedRule struct {
	*checkedRule
	guardProgram, conditionProgram cel.Program // guardProgram may be nil
}

func planRule(rule checkedRule, limit uint64) (planned plannedRule, err error) {
	p := planner{rule.env, tariff{limit, patterns{javaSyntax: rule.FromRegistry, constants: map[string]compiledPattern{}}}, rule.readsLogical}
	planned.checkedRule = &rule
	if rule.guard != nil {
		if planned.guardProgram, err = p.plan(rule.guard); err != nil {
			return planned, err
		}
	}
	planned.conditionProgram, err = p.plan(rule.condition)
	return planned, err
}

type planner struct {
	env          *cel.Env
	tariff       tariff
	readsLogical bool
}

func (p planner) plan(tree *cel.Ast) (cel.Program, error) {
	const iterationsBetweenClockChecks = 16
	return p.env.Program(tree,
		cel.CustomDecoratorV2(p.decorate),
		cel.CostTracking(p.tariff),
		cel.CostLimit(p.tariff.limit),
		cel.InterruptCheckFrequency(iterationsBetweenClockChecks))
}

func (p planner) decorate(node interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	call, ok := node.(interpreter.InterpretableCall)
	if !ok {
		return node, nil
	}
	var run functions.FunctionOp
	var err error
	name, args, equal := call.Function(), call.Args(), types.Equal
	if p.readsLogical {
		equal = equalByReadings
	}
	switch {
	case isArithmetic(name):
		var operate functions.FunctionOp
		operate, err = p.implementation(name)
		run = p.withReadings(name, func(args ...ref.Val) ref.Val {
			args[0], args[1] = promote(args[0], args[1]), promote(args[1], args[0])
			return operate(args...)
		})
	case name == operators.Equals:
		run = p.ifAffordable(name, func(args ...ref.Val) ref.Val { return equal(args[0], args[1]) })
	case name == operators.NotEquals:
		run = p.ifAffordable(name, func(args ...ref.Val) ref.Val { return types.Bool(equal(args[0], args[1]) != types.True) })
	case slices.Contains([]string{operators.In, "indexOf", "lastIndexOf", "replace", "join", "format"}, name):
		run, err = p.implementation(name)
		run = p.ifAffordable(name, p.withReadings(name, run))
	case name == overloads.Matches:
		run, err = p.ifAffordable(name, p.tariff.patterns.matches), p.tariff.patterns.keepIfConstant(args[1])
		args = append(slices.Clip(args), matcherArgument{})
	case p.readsLogical && usesItsArguments(name):
		run, err = p.implementation(name)
		return interpreter.NewCall(call.ID(), name, call.OverloadID(), args, p.ifAffordable(name, p.withReadings(name, run))), err
	default:
		return node, nil
	}
	// With no overload id, the call is priced by our tariff.
	return interpreter.NewCall(call.ID(), name, "", args, run), err
}

func isArithmetic(function string) bool {
	return slices.Contains([]string{operators.Add, operators.Subtract, operators.Multiply, operators.Divide, operators.Modulo}, function)
}

// ifAffordable prices a call before it runs. cel-go charges afterwards, which
// is too late for one call that could take hours or all memory.
func (p planner) ifAffordable(name string, run functions.FunctionOp) functions.FunctionOp {
	return func(args ...ref.Val) ref.Val {
		if p.tariff.price(name, args) > p.tariff.limit {
			abort(interpreter.CostLimitExceeded)
		}
		return run(args...)
	}
}

// abort ends an evaluation with a panic that Eval recovers. An error value
// could be absorbed by || or &&.
func abort(cause interpreter.CancellationCause) {
	panic(interpreter.EvalCancelledError{Cause: cause, Message: "over a limit"})
}

// implementation returns cel-go's own function of a name, for all its overloads.
func (p planner) implementation(name string) (functions.FunctionOp, error) {
	bindings, err := p.env.Functions()[name].Bindings()
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(bindings, func(o *functions.Overload) bool { return o.Operator == name })
	if i < 0 {
		return nil, fmt.Errorf("%s has no implementation", name)
	}
	binding := bindings[i]
	return func(args ...ref.Val) ref.Val {
		switch {
		case !args[0].Type().HasTrait(binding.OperandTrait):
			return types.NoSuchOverloadErr()
		case len(args) == 1 && binding.Unary != nil:
			return binding.Unary(args[0])
		case len(args) == 2 && binding.Binary != nil:
			return binding.Binary(args[0], args[1])
		}
		return binding.Function(args...)
	}, nil
}

// promote widens a number to go with another. CEL alone refuses 12 * 1.5, so a
// rule would pass a total sent as 12.5 and fail one sent as 12.
func promote(number, other ref.Val) ref.Val {
	switch other.(type) {
	case types.Double:
		if number.Type() == types.IntType || number.Type() == types.UintType {
			return number.ConvertToType(types.DoubleType)
		}
	case types.Int:
		if unsigned, ok := number.(types.Uint); ok && unsigned <= math.MaxInt64 {
			return types.Int(unsigned)
		}
	}
	return number
}
