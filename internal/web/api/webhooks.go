package api

import (
	"log/slog"
	"time"

	"schemagate/internal/config"
	"schemagate/internal/ingest"
	"schemagate/internal/problem"
	"schemagate/internal/web"
	"schemagate/internal/webhook"
)

func (h *Handlers) postWebhook(c *web.Context) error {
	hook := c.Settings.Webhook(c.Param("name"))
	if hook == nil {
		return problem.UnknownRoute.New("the gateway's config has no webhook named %.200q", c.Param("name"))
	}
	err := h.deliver(c, hook)
	// Nobody reads a sender's replies, and these refusals are in no report.
	if err != nil {
		refusal := problem.Of(err)
		c.Warn("webhook "+hook.Name+" refuses deliveries: "+refusal.Kind.Name, slog.String("cause", refusal.Detail))
	}
	return err
}

func (h *Handlers) deliver(c *web.Context, hook *config.Webhook) error {
	delivery, err := webhook.Receive(hook, c.Request().Header, time.Now())
	if err != nil {
		return err
	}
	body, err := c.ReadSigned("webhook:"+hook.Name, delivery.Verify)
	if err != nil {
		return err
	}
	defer body.Release()
	if delivery.IsPing() {
		return produceReply{turns: body.Memory()}.write(c, nil)
	}
	// The query is not signed, so it cannot change what is written.
	q := parseQuery(c.Request(), "dry_run")
	request := &ingest.Request{Topic: hook.Topic, Producer: hook.Name, DryRun: q.flag("dry_run")}
	if q.err != nil {
		return q.err
	}
	if request.RecordName, err = delivery.RecordName(); err != nil {
		return err
	}
	list := newRecordList(c.Settings.Limits, body)
	defer list.Release()
	if err := list.readDelivery(c, hook, delivery, body.Bytes()); err != nil {
		return err
	}
	return h.ingest(c, request, list, nil)
}

func (l *recordList) readDelivery(c *web.Context, hook *config.Webhook, delivery *webhook.Delivery, body []byte) error {
	topic, err := c.Settings.Topic(hook.Topic)
	if err != nil {
		return err
	}
	read, err := readerFor(c.MediaType(), false, topic.Split)
	if err != nil {
		return err
	}
	payload, err := delivery.Payload(body)
	if err == nil && len(payload) != len(body) {
		err = l.Headers.Memory.Take(len(payload)) // It is a copy.
	}
	if err != nil {
		return err
	}
	l.shared.Headers = delivery.RecordHeaders()
	if err := l.fill(unlessEmpty(read), payload); err != nil {
		return err
	}
	l.identities = delivery.Identities(l.Records)
	return nil
}
