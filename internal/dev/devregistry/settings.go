package devregistry

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"

	"schemagate/validate"
)

const (
	wholeRegistry = ""

	modeReadWrite = "READWRITE"
	modeReadOnly  = "READONLY"
	// modeOverride, set on the whole registry, outranks each subject's mode.
	modeOverride = "READONLY_OVERRIDE"
)

// levelReply and levelChange differ as they do in Confluent's API.
type levelReply struct {
	Level validate.Level `json:"compatibilityLevel"`
}

type levelChange struct {
	Level validate.Level `json:"compatibility"`
}

type modeSetting struct {
	Mode string `json:"mode"`
}

func getConfig(c *catalog, r *http.Request) (levelReply, error) {
	subject := r.PathValue("subject")
	if subject != wholeRegistry && c.Levels[subject] == "" && !flag(r, "defaultToGlobal") {
		return levelReply{}, noSubjectLevel(subject)
	}
	return levelReply{c.level(subject)}, nil
}

func noSubjectLevel(subject string) error {
	return refuse(codeNoSubjectLevel, "Subject '%s' does not have subject-level compatibility configured", subject)
}

// putConfig refuses a setting that it would not act on.
func putConfig(c *catalog, subject string, body []byte) (levelChange, error) {
	settings, err := decode[map[string]json.RawMessage](body)
	if err != nil {
		return levelChange{}, err
	}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if name != "compatibility" && given(settings[name]) && string(settings[name]) != "false" {
			return levelChange{}, refuse(codeNotPermitted, "the embedded registry does not have the setting %q", name)
		}
	}
	change, err := decode[levelChange](body)
	change.Level = validate.Level(strings.ToUpper(string(change.Level)))
	if err != nil || !slices.Contains(levels, change.Level) {
		return levelChange{}, refuse(codeInvalidLevel, `Invalid compatibility level: "compatibility" must be one of %v`, levels)
	}
	if subject != wholeRegistry {
		if err := checkSubject(subject); err != nil {
			return levelChange{}, err
		}
	}
	c.Levels[subject] = change.Level
	return change, c.checkWritable(subject)
}

func deleteConfig(c *catalog, subject string, _ []byte) (levelReply, error) {
	if subject != wholeRegistry && c.Levels[subject] == "" {
		return levelReply{}, refuse(codeSubjectNotFound, "Subject '%s' not found.", subject)
	}
	was := c.level(subject)
	delete(c.Levels, subject)
	return levelReply{was}, c.checkWritable(subject)
}

func (c *catalog) mode(subject string) string {
	if c.Modes[wholeRegistry] == modeOverride {
		return modeOverride
	}
	return cmp.Or(c.Modes[subject], c.Modes[wholeRegistry], modeReadWrite)
}

func (c *catalog) checkWritable(subject string) error {
	if c.mode(subject) != modeReadWrite {
		return refuse(codeNotPermitted, "Subject %s is in read-only mode", subject)
	}
	return nil
}

func getMode(c *catalog, r *http.Request) (modeSetting, error) {
	subject := r.PathValue("subject")
	if subject != wholeRegistry && c.Modes[subject] == "" && !flag(r, "defaultToGlobal") {
		return modeSetting{}, refuse(codeNoSubjectMode, "Subject '%s' does not have subject-level mode configured", subject)
	}
	return modeSetting{c.mode(subject)}, nil
}

func putMode(c *catalog, subject string, body []byte) (modeSetting, error) {
	setting, err := decode[modeSetting](body)
	if err != nil {
		return setting, err
	}
	setting.Mode = strings.ToUpper(setting.Mode)
	if !slices.Contains([]string{modeReadWrite, modeReadOnly, modeOverride}, setting.Mode) {
		return setting, refuse(codeInvalidMode, "the embedded registry has the modes %s, %s and %s", modeReadWrite, modeReadOnly, modeOverride)
	}
	c.Modes[subject] = setting.Mode
	return setting, nil
}

func deleteMode(c *catalog, subject string, _ []byte) (modeSetting, error) {
	if subject != wholeRegistry && c.Modes[subject] == "" {
		return modeSetting{}, refuse(codeSubjectNotFound, "Subject '%s' not found.", subject)
	}
	was := cmp.Or(c.Modes[subject], modeReadWrite)
	delete(c.Modes, subject)
	return modeSetting{was}, nil
}
