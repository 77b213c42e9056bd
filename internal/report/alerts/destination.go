package alerts

import (
	"context"
	"fmt"
	"net/mail"
	"slices"
	"time"

	"schemagate/internal/config"
	"schemagate/internal/kafka"
)

// message is one thing to send to one destination: an alert in one state, or a digest.
type message struct {
	notice string
	// number counts the notice's messages from 1.
	number int
	time   time.Time
	alert  *Alert
	digest *digest
}

// id is the same on every attempt, by any replica.
func (m message) id() string {
	if m.alert != nil {
		return m.notice + "-" + string(m.alert.State)
	}
	return m.notice
}

func (m message) json() []byte {
	if m.alert != nil {
		return encode(m.alert)
	}
	return encode(m.digest)
}

// destination is one address. If several teams share it, it still gets each message once.
type destination struct {
	// id is stored, and name is logged. Neither contains the address, which can be a secret.
	id, name string
	teams    []string
	// getsAll is set for the alerts topic and for always_notify.
	getsAll bool
	// gap is the shortest time between two messages.
	gap time.Duration
	// send's errors are logged, so they must hold no secret.
	send func(context.Context, message) error
}

func (s *Service) destinations(settings *config.Config) []*destination {
	toTopic := func(ctx context.Context, m message) error { return s.sendToTopic(ctx, settings, m) }
	all := []*destination{{id: "topic", name: "topic " + settings.Alerts.Topic, getsAll: true, send: toTopic}}
	client := newHTTPClient()
	for _, team := range settings.Teams {
		add := func(kind, address string, gap time.Duration, send func(context.Context, message) error) {
			id := kind + "-" + hashOf(address)
			i := slices.IndexFunc(all, func(d *destination) bool { return d.id == id })
			if i < 0 {
				i, all = len(all), append(all, &destination{id: id, name: kind + " of team " + team.Name, gap: gap, send: send})
			}
			if !slices.Contains(all[i].teams, team.Name) {
				all[i].teams = append(all[i].teams, team.Name)
			}
			all[i].getsAll = all[i].getsAll || slices.Contains(settings.Alerts.AlwaysNotify, team.Name)
		}
		if team.Webhook != "" {
			add("webhook", string(team.Webhook), 0, webhook{client, team.Webhook, settings.Teams.SigningKeyOf(team.Webhook)}.send)
		}
		if team.Slack != "" {
			add("slack", string(team.Slack), slackGap, slack{client, team.Slack}.send)
		}
		for _, text := range team.Email {
			if address, err := mail.ParseAddress(text); err == nil && settings.Alerts.SMTP.Address != "" {
				add("email", address.Address, 0, mailbox{settings.Alerts.SMTP, text}.send)
			}
		}
	}
	return all
}

// messagesOf returns a notice's messages for the destination, sent or not, in order.
func (d *destination) messagesOf(n *notice) (messages []message) {
	if n.Digest != nil && slices.Contains(d.teams, n.Digest.Team) {
		return []message{{notice: n.ID, number: 1, time: n.Digest.Until, digest: n.Digest}}
	}
	if n.Firing == nil {
		return nil
	}
	whole := d.getsAll || slices.Contains(d.teams, n.Firing.Team)
	produced := func(team string) bool { _, found := n.Firing.Teams[team]; return found }
	if !whole && !slices.ContainsFunc(d.teams, produced) {
		return nil
	}
	for i, full := range []*fullAlert{n.Firing, n.Resolved} {
		if full == nil {
			break
		}
		alert := full.Alert
		if !whole {
			alert = full.seenBy(d.teams)
		}
		// Firing comes first even if the next sender's clock is behind.
		at := slices.MaxFunc([]time.Time{n.Firing.Time, full.Time}, time.Time.Compare)
		messages = append(messages, message{notice: n.ID, number: i + 1, time: at, alert: &alert})
	}
	return messages
}

func (s *Service) sendToTopic(ctx context.Context, settings *config.Config, m message) error {
	if err := s.ensureAlertsTopic(ctx, settings); err != nil {
		return err
	}
	record := kafka.Record{Key: []byte(m.notice), Value: m.json(), Partition: kafka.AnyPartition}
	receipts, err := s.options.Kafka.Produce(ctx, settings.Alerts.Topic, kafka.Murmur2, []kafka.Record{record})
	if err != nil {
		return err
	}
	return receipts[0].Err
}

// TopicSpec says how to create the alerts topic.
func TopicSpec(settings *config.Config) kafka.TopicSpec {
	return kafka.TopicSpec{Name: settings.Alerts.Topic, Partitions: 1, ReplicationFactor: settings.Kafka.ReplicationFactor}
}

func (s *Service) ensureAlertsTopic(ctx context.Context, settings *config.Config) error {
	if !settings.Kafka.CreateTopics {
		return nil
	}
	if err := s.options.Kafka.EnsureTopic(ctx, TopicSpec(settings)); err != nil {
		return fmt.Errorf("creating the topic: %w", err)
	}
	return nil
}
