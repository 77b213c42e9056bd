package access

import (
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"schemagate/internal/config"
	"schemagate/internal/problem"
	"schemagate/internal/web"
)

// The least role that a route needs. An operator may do what any role may.
const (
	anyone   config.Role = "anyone"
	producer             = config.Producer
	consumer             = config.Consumer
	operator             = config.Operator
)

// permission is one thing that a role may do. On a route with a :topic, the
// caller must also be granted that topic.
type permission struct {
	role   config.Role
	action string
	routes []string
}

// apiPermissions and consolePermissions list every route. One that is left out is refused to all.
var apiPermissions = []permission{
	{anyone, "probe the gateway", []string{
		"GET /healthz", "HEAD /healthz", "GET /readyz", "HEAD /readyz", "GET /openapi.json",
	}},
	{producer, "produce", []string{
		"POST /v1/topics/:topic/records",
		"POST /v1/topics/:topic/batch",
		"POST /topics/:topic",
		"POST /topics/:topic/partitions/:partition",
		"POST /v3/clusters/:cluster/topics/:topic/records",
		`POST /v3/clusters/:cluster/topics/:topic/records\:batch`,
	}},
	{producer, "see topics", []string{
		"GET /v1/topics",
		"GET /v1/topics/:topic",
		"GET /brokers",
		"GET /topics",
		"GET /topics/:topic",
		"GET /topics/:topic/partitions",
		"GET /topics/:topic/partitions/:partition",
		"GET /v3/clusters",
		"GET /v3/clusters/:cluster",
		"GET /v3/clusters/:cluster/topics",
		"GET /v3/clusters/:cluster/topics/:topic",
		"GET /v3/clusters/:cluster/topics/:topic/partitions",
		"GET /v3/clusters/:cluster/topics/:topic/partitions/:partition",
	}},
	{producer, "see or check a schema", []string{
		"GET /v1/topics/:topic/schema",
		"POST /v1/topics/:topic/schema/check",
	}},
	{producer, "see reports", []string{"GET /v1/reports"}},
	{producer, "see, replay or discard dead letters", []string{
		"GET /v1/topics/:topic/dead-letters",
		"GET /v1/topics/:topic/dead-letters/:id",
		"POST /v1/topics/:topic/dead-letters/replay",
		"POST /v1/topics/:topic/dead-letters/discard",
	}},
	{consumer, "report an errant record", []string{"POST /v1/topics/:topic/errant"}},
	{operator, "read records", []string{"GET /v1/topics/:topic/records"}},
	{operator, "halt or resume a topic", []string{
		"POST /v1/topics/:topic/halt",
		"POST /v1/topics/:topic/resume",
	}},
	{operator, "promote or roll back a schema", []string{
		"POST /v1/topics/:topic/schema/promote",
		"POST /v1/topics/:topic/schema/rollback",
	}},
	{operator, "read metrics", []string{"GET /metrics"}},
}

// consolePermissions are for the only routes that take a session's cookie.
var consolePermissions = []permission{
	{anyone, "sign in or out", []string{
		"GET /console/sign-in",
		"POST /console/sign-in",
		"GET /console/sign-in/provider",
		"GET " + CallbackPath,
		"POST /console/sign-out",
		"GET /console/console.css",
		"GET /console/icon.svg",
	}},
	{producer, "use the console", []string{
		"GET /",
		"GET /console",
		"GET /console/",
		"GET /console/teams/:team",
		"GET /console/topics/:topic",
		"GET /console/topics/:topic/try",
		"POST /console/topics/:topic/try",
		"GET /console/topics/:topic/dead-letters",
		"GET /console/topics/:topic/dead-letters/:id",
		"POST /console/topics/:topic/dead-letters/:id",
		"POST /console/topics/:topic/review",
		"POST /console/topics/:topic/replay",
		"POST /console/topics/:topic/discard",
	}},
	{operator, "halt or resume a topic", []string{
		"POST /console/topics/:topic/halt",
		"POST /console/topics/:topic/resume",
	}},
	{operator, "promote or roll back a schema", []string{
		"POST /console/topics/:topic/promote",
		"POST /console/topics/:topic/rollback",
	}},
}

type route struct{ method, path string }

// rule is what one route asks of its callers. The zero value is that of a route that is not listed.
type rule struct {
	role                config.Role
	action              string
	hasTopic, inConsole bool
}

var rules = indexRules()

func indexRules() map[route]rule {
	index := map[route]rule{}
	add := func(permissions []permission, inConsole bool) {
		for _, p := range permissions {
			for _, text := range p.routes {
				method, path, _ := strings.Cut(text, " ")
				r := rule{p.role, p.action, strings.Contains(path, ":topic"), inConsole}
				index[route{method, path}] = r
				if strings.HasPrefix(path, "/v3/") {
					index[route{method, "/kafka" + path}] = r // as Confluent Cloud spells it
				}
			}
		}
	}
	add(apiPermissions, false)
	add(consolePermissions, true)
	return index
}

// authorize knows nothing of which topics exist, so its refusals cannot tell.
func (r rule) authorize(c echo.Context, caller *Caller) error {
	if r.role == "" {
		return refuseIfRouted(c)
	}
	if err := r.checkRole(caller); err != nil || !r.hasTopic {
		return err
	}
	if topic := web.PathParam(c, "topic"); !caller.MayUse(topic) {
		return problem.Forbidden.New("%s is not granted the topic %.249q; its topics are %q", caller.Name, topic, caller.Topics)
	}
	return nil
}

func (r rule) checkRole(caller *Caller) error {
	if caller.Role == r.role || caller.IsOperator() {
		return nil
	}
	needed := string(r.role)
	if r.role != operator {
		needed += " or operator"
	}
	return problem.Forbidden.New("to %s takes the %s role, and %s has the %s role", r.action, needed, caller.Name, caller.Role)
}

// refuseIfRouted lets only the router's own 404 and 405 through.
func refuseIfRouted(c echo.Context) error {
	isRouted := func(r *echo.Route) bool { return r.Method == c.Request().Method && r.Path == c.Path() }
	if slices.ContainsFunc(c.Echo().Routes(), isRouted) {
		return problem.Forbidden.New("no role is allowed this route")
	}
	return nil
}
