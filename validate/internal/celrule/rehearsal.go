package celrule

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/interpreter"

	"schemagate/validate/internal/codec"
)

// Rehearsal finds what an expression costs, at the prices of rules, before a
// library that has no limit runs it. It is safe for concurrent use.
type Rehearsal struct {
	env      *cel.Env
	tree     *cel.Ast
	lastPlan atomic.Pointer[rehearsalPlan] // as in Set
}

type rehearsalPlan struct {
	limit   uint64
	program cel.Program
}

// costlyFunctions can take far longer than reading their arguments does.
var costlyFunctions = []string{overloads.Matches, "indexOf", "lastIndexOf", "replace", "split", "join", "format"}

// NewRehearsal returns nil for an expression that needs none, because it has no
// loop and no costly function.
func NewRehearsal(env *cel.Env, expression string) (*Rehearsal, error) {
	tree, issues := env.Parse(expression)
	if issues.Err() != nil {
		return nil, issues.Err()
	}
	costly := ast.MatchDescendants(ast.NavigateAST(tree.NativeRep()), func(e ast.NavigableExpr) bool {
		return e.Kind() == ast.ComprehensionKind || e.Kind() == ast.CallKind && slices.Contains(costlyFunctions, e.AsCall().FunctionName())
	})
	if len(costly) == 0 {
		return nil, nil
	}
	r := &Rehearsal{env: env, tree: tree}
	_, err := r.planFor(0)
	return r, err
}

func (r *Rehearsal) planFor(limit uint64) (cel.Program, error) {
	if last := r.lastPlan.Load(); last != nil && last.limit == limit {
		return last.program, nil
	}
	prices := tariff{limit, patterns{anyLength: true, constants: map[string]compiledPattern{}}}
	program, err := planner{env: r.env, tariff: prices}.plan(r.tree)
	if err == nil {
		r.lastPlan.Store(&rehearsalPlan{limit, program})
	}
	return program, err
}

// Steps runs the expression and returns what that took. It stops, and returns more
// than most, if the expression is past that. It adds the matcher to variables.
// It fails with codec.ErrTimeout once a record that began at started is out of time.
func (r *Rehearsal) Steps(variables map[string]any, most int, started time.Time) (int, error) {
	program, err := r.planFor(uint64(max(most/stepsPerUnit, 1)))
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithDeadline(context.Background(), started.Add(timeout))
	defer cancel()
	variables[matcherVariable] = new(sharedMatcher)
	_, details, err := program.ContextEval(ctx, variables)
	if cancelled, ok := errors.AsType[interpreter.EvalCancelledError](err); ok && cancelled.Cause == interpreter.CostLimitExceeded {
		return most + 1, nil
	}
	if ctx.Err() != nil {
		return 0, codec.ErrTimeout
	}
	// Any other error is the expression's own, and the library will meet it at the same cost.
	if cost := details.ActualCost(); cost != nil {
		return int(*cost) * stepsPerUnit, nil
	}
	return 0, nil
}
