package alerts

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"strings"

	"github.com/wneessen/go-mail"

	"schemagate/internal/config"
)

// mailbox is one recipient. Each gets its own email, so that one who is refused delays no other.
type mailbox struct {
	smtp config.SMTP
	to   string
}

func (b mailbox) send(ctx context.Context, m message) error {
	email, err := b.compose(m)
	if err != nil {
		return &refusal{reason: err.Error(), final: true}
	}
	client, err := b.client(ctx)
	if err != nil {
		return err
	}
	// Once the server has accepted the email, an error on closing must not cause a retry.
	if err = client.DialAndSendWithContext(ctx, email); email.IsDelivered() {
		return nil
	}
	if failure, ok := errors.AsType[*mail.SendError](err); ok && failure.ErrorCode()/10 == 55 && failure.Reason != mail.ErrSMTPMailFrom {
		return &refusal{reason: err.Error(), final: true} // the recipient or the content is refused permanently
	}
	return err
}

// compose writes plain text only, in which no markup has any effect.
func (b mailbox) compose(m message) (*mail.Msg, error) {
	t, email := m.text(), mail.NewMsg(mail.WithNoDefaultUserAgent())
	email.Subject(t.title)
	email.SetMessageIDWithValue(m.id() + "@schemagate")
	email.SetGenHeader("Auto-Submitted", "auto-generated")
	if m.alert != nil && m.alert.State == Resolved {
		firing := "<" + m.notice + "-" + string(Firing) + "@schemagate>"
		email.SetGenHeader(mail.HeaderInReplyTo, firing)
		email.SetGenHeader(mail.HeaderReferences, firing)
	}
	body := strings.Join(t.paragraphs, "\n\n") + "\n"
	if t.url != "" {
		body += "\nIn the console: " + t.url + "\n"
	}
	email.SetBodyString(mail.TypeTextPlain, body)
	return email, cmp.Or(email.From(b.smtp.From), email.To(b.to))
}

// client closes its connection when ctx ends, because go-mail watches ctx only while it dials.
func (b mailbox) client(ctx context.Context) (*mail.Client, error) {
	dial, policy, auth := new(net.Dialer).DialContext, mail.TLSMandatory, mail.SMTPAuthAutoDiscover
	switch b.smtp.TLS {
	case config.ImplicitTLS:
		dial, policy, auth = new(tls.Dialer).DialContext, mail.NoTLS, mail.SMTPAuthPlain
	case config.NoTLS:
		policy = mail.NoTLS
	}
	options := []mail.Option{mail.WithTLSPolicy(policy), mail.WithDialContextFunc(func(dialing context.Context, network, _ string) (net.Conn, error) {
		conn, err := dial(dialing, network, b.smtp.Address)
		if err == nil {
			context.AfterFunc(ctx, func() { _ = conn.Close() })
		}
		return conn, err
	})}
	if b.smtp.Username != "" {
		options = append(options, mail.WithSMTPAuth(auth), mail.WithUsername(b.smtp.Username), mail.WithPassword(string(b.smtp.Password)))
	}
	host, _, _ := net.SplitHostPort(b.smtp.Address) // it was checked at load
	return mail.NewClient(host, options...)
}
