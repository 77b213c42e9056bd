package celrule

import (
	"errors"
	"strings"
	"sync"
)

var schemaless = sync.OnceValues(func() (compiler, error) { return newCompiler(Types{}) })

// CheckSyntax only parses a rule. What its names mean depends on the schema.
func CheckSyntax(expr string) error {
	c, err := schemaless()
	if err != nil {
		return err
	}
	_, condition := c.split(expr) // a guard is only split off if it parses
	if strings.TrimSpace(condition) == "" {
		return errors.New("it has no condition")
	}
	if _, issues := c.env.Parse(condition); issues.Err() != nil {
		return placed(issues.Errors()[0])
	}
	return nil
}
