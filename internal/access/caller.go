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

	proof proof
}

// proof is what bears a caller's name out.
type proof int

const (
	byCredentials proof = iota
	bySession
	byOwnWord
)

// IsIdentified is false while auth is disabled, and on open routes.
func (c *Caller) IsIdentified() bool { return c.Name != "" && c.proof != byOwnWord }

// IsSignedIn reports whether the caller has a console session to sign out of.
func (c *Caller) IsSignedIn() bool { return c.proof == bySession }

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

// CallerOf returns the caller that the Guard admitted. Requests share it, so nobody may change it.
func CallerOf(c echo.Context) *Caller {
	if caller, ok := c.Get(callerKey).(*Caller); ok {
		return caller
	}
	return &Caller{}
}
