// Package access says who is calling, and what they may do.
package access

import (
	"path"
	"slices"

	"github.com/labstack/echo/v4"

	"schemagate/internal/config"
)

// Caller is whoever sent a request. The zero value may do nothing.
type Caller struct {
	// Name goes into dead letters, reports, histories and logs.
	Name string
	Role config.Role
	// Topics are the names and globs that the caller is granted.
	Topics []string
}

// MayUse reports whether the caller is granted a topic.
func (c *Caller) MayUse(topic string) bool {
	return slices.ContainsFunc(c.Topics, func(pattern string) bool {
		matched, _ := path.Match(pattern, topic) // a pattern that is no glob matches nothing
		return matched
	})
}

// IsOperator is also true of everyone while auth is disabled.
func (c *Caller) IsOperator() bool { return c.Role == config.Operator }

const callerKey = "caller"

// CallerOf returns the caller that the Guard admitted.
func CallerOf(c echo.Context) *Caller {
	if caller, ok := c.Get(callerKey).(*Caller); ok {
		return caller
	}
	return &Caller{}
}
