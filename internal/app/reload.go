package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"schemagate/internal/config"
)

// Source is where a running gateway finds its config again.
type Source struct {
	// Load returns what the config is now. If it is nil, there is nothing to read again.
	Load func() (config.Config, error)
	// Asked delivers requests to reload at once.
	Asked <-chan os.Signal
}

// Reload puts the whole of a checked config in force, or returns why none of it is.
func (a *App) Reload(next config.Config) error {
	a.reloading.Lock()
	defer a.reloading.Unlock()
	before := a.config.Now()
	changed := before.Changes(&next)
	if len(changed) == 0 {
		return nil
	}
	// Taking the rest would run a mix that nobody wrote, such as new credentials for the old registry.
	if fixed := config.NeedRestart(changed); len(fixed) > 0 {
		return fmt.Errorf("only a restart can change %s", strings.Join(fixed, ", "))
	}
	if err := a.rollout.CheckTopics(next.Topics); err != nil {
		return err
	}
	a.config.Replace(next)
	a.setLogLevel(min(before.Log.Level, next.Log.Level)) // so that a change of level is logged either way
	a.options.Logger.Info("the config is reloaded", "changed", strings.Join(changed, ", "))
	a.setLogLevel(next.Log.Level)
	a.logWarnings(warningsOf(before))
	return nil
}

func (a *App) setLogLevel(level slog.Level) {
	if a.options.LogLevel != nil {
		a.options.LogLevel.Set(level)
	}
}

func warningsOf(settings *config.Config) []string {
	return append(settings.ExposureWarnings(), settings.AlertWarnings()...)
}

func (a *App) logWarnings(alreadyTold []string) {
	for _, warning := range warningsOf(a.config.Now()) {
		if !slices.Contains(alreadyTold, warning) {
			a.options.Logger.Warn(warning)
		}
	}
}

// reading is the outcome of one look at the source.
type reading struct {
	settings config.Config
	err      error
}

func (r *reading) equal(other *reading) bool {
	if r.err != nil || other.err != nil {
		return r.err != nil && other.err != nil && r.err.Error() == other.err.Error()
	}
	return len(r.settings.Changes(&other.settings)) == 0
}

// watchConfig waits for two readings in a row to agree, since half a file may
// well parse. A refused one is tried again each time: a rule that does not fit
// a topic's schema may fit the version that is about to come.
func (a *App) watchConfig(ctx context.Context) {
	source, logger := a.options.Source, a.options.Logger
	tick := time.NewTicker(a.options.PollInterval)
	defer tick.Stop()
	last := &reading{err: errors.New("not read yet")}
	var told *refusal
	for {
		asked := false
		select {
		case <-tick.C:
		case <-source.Asked:
			asked = true
		case <-ctx.Done():
			return
		}
		if source.Load == nil {
			if asked {
				logger.Warn("there is no config file to reload")
			}
			continue
		}
		now := new(reading)
		now.settings, now.err = source.Load()
		settled := now.equal(last)
		if last = now; asked || settled {
			told = a.takeReading(now, asked, told)
		}
	}
}

// refusal is a reading that was not taken, and why.
type refusal struct {
	*reading
	cause string
}

// takeReading returns the refusal that now stands in the log, if any. Each edit
// is told anew, or one made behind a standing refusal would seem to have been taken.
func (a *App) takeReading(now *reading, asked bool, told *refusal) *refusal {
	before, err := a.config.Now(), now.err
	if err == nil {
		err = a.Reload(now.settings)
	}
	a.noteReload(err == nil)
	if err == nil {
		if a.config.Now() == before && (asked || told != nil) {
			a.options.Logger.Info("the config file says what is already in force")
		}
		return nil
	}
	refused := &refusal{now, err.Error()}
	if asked || told == nil || told.cause != refused.cause || !told.equal(now) {
		a.logRefusal(refused, before)
	}
	return refused
}

func (a *App) logRefusal(refused *refusal, inForce *config.Config) {
	logger := a.options.Logger
	for cause := range strings.SplitSeq(refused.cause, "\n") {
		logger.Error("the config file is refused, and nothing has changed", "cause", cause)
	}
	if refused.err != nil {
		return // What a file with mistakes means is not known.
	}
	access := slices.DeleteFunc(inForce.Changes(&refused.settings), func(key string) bool { return !strings.HasPrefix(key, "auth.") })
	if len(access) > 0 {
		logger.Error("the refused file's changes of access are not in force: whoever it shuts out is still let in",
			"changed", strings.Join(access, ", "), "removed_keys", strings.Join(inForce.RemovedKeys(&refused.settings), ", "))
	}
}

// afterEachReload returns work that runs prepare whenever the config has been replaced.
func (a *App) afterEachReload(prepare func(context.Context)) func(context.Context) {
	_, replaced := a.config.Watch()
	return func(ctx context.Context) {
		for {
			select {
			case <-replaced:
				_, replaced = a.config.Watch()
				prepare(ctx)
			case <-ctx.Done():
				return
			}
		}
	}
}
