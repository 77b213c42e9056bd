package validate

import "schemagate/validate/internal/celrule"

// CheckSyntax reports an Expr that does not parse, which takes no schema to
// tell. A rule that passes may still not compile for a given schema.
func (r Rule) CheckSyntax() error { return celrule.CheckSyntax(r.Expr) }
