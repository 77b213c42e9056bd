package access

import (
	"log/slog"
	"strings"
	"testing"
)

func TestNoLogLevelSilencesAnEvent(t *testing.T) {
	var log strings.Builder
	logger := slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelError}))
	AuditEvent{Action: ActionDiscard, Topic: "orders", By: "ana"}.Log(t.Context(), logger, slog.Int("count", 2))
	if want := " level=INFO msg=audit action=discard topic=orders outcome=ok by=ana count=2\n"; !strings.HasSuffix(log.String(), want) {
		t.Errorf("got %q, want it to end with %q", log.String(), want)
	}
}
