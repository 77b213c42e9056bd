package alerts

import (
	"context"
	"net/http"
	"strings"
	"time"

	"schemagate/internal/config"
	"schemagate/internal/report/stats"
)

// Slack's limits for an incoming webhook. Slack counts characters, so the same number of bytes is safe.
const (
	slackGap          = time.Second
	slackHeaderBytes  = 150
	slackSectionBytes = 3000
	// slackTotalBytes keeps well under the size at which Slack refuses a message's blocks.
	slackTotalBytes = 10_000
)

type slack struct {
	client *http.Client
	url    config.Secret
}

type slackMessage struct {
	// Text is what a notification shows.
	Text        string       `json:"text"`
	Markdown    bool         `json:"mrkdwn"`
	UnfurlLinks bool         `json:"unfurl_links"`
	Blocks      []slackBlock `json:"blocks"`
}

type slackBlock struct {
	Type string    `json:"type"`
	Text slackText `json:"text"`
}

type slackText struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	Emoji    *bool  `json:"emoji,omitzero"`
	Verbatim bool   `json:"verbatim,omitzero"`
}

func (s slack) send(ctx context.Context, m message) error {
	return post(ctx, s.client, s.url, http.Header{}, encode(slackMessageOf(m.text())))
}

// slackMessageOf puts all text from callers in plain_text blocks, where markup and mentions have no effect.
func slackMessageOf(t text) slackMessage {
	plain := func(block, content string, limit int) slackBlock {
		return slackBlock{block, slackText{Type: "plain_text", Text: slackEscape(content, limit), Emoji: new(false)}}
	}
	m := slackMessage{Text: slackEscape(t.title, slackSectionBytes), Blocks: []slackBlock{plain("header", t.title, slackHeaderBytes)}}
	size := 0
	for _, paragraph := range t.paragraphs {
		block := plain("section", paragraph, slackSectionBytes)
		if size += len(block.Text.Text); size > slackTotalBytes {
			m.Blocks = append(m.Blocks, plain("section", "The report lists the rest.", slackSectionBytes))
			break
		}
		m.Blocks = append(m.Blocks, block)
	}
	if t.url != "" {
		link := "<" + slackEscaper.Replace(t.url) + "|Open in the console>"
		m.Blocks = append(m.Blocks, slackBlock{"section", slackText{Type: "mrkdwn", Text: link, Verbatim: true}})
	}
	return m
}

var slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// slackEscape returns at most limit bytes, and never half of an escape.
func slackEscape(content string, limit int) string {
	escaped := stats.Clip(slackEscaper.Replace(content), limit)
	if last := strings.LastIndexByte(escaped, '&'); last >= 0 && !strings.Contains(escaped[last:], ";") {
		return escaped[:last] + "…"
	}
	return escaped
}
