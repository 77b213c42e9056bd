package idp

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"schemagate/internal/config"
	"schemagate/internal/problem"
)

// Attempt holds the secrets of one authorization-code flow. The browser keeps them while it is
// at the provider, so any replica can finish a flow that another began.
type Attempt struct {
	State    string `json:"state"`
	Nonce    string `json:"nonce"`
	Verifier string `json:"verifier"`
}

// Begin returns the provider's page to send a browser to.
func (p *Provider) Begin(ctx context.Context, client config.OIDCClient) (location string, _ Attempt, _ error) {
	flow, err := p.flow(ctx, client)
	if err != nil {
		return "", Attempt{}, err
	}
	attempt := Attempt{State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier()}
	return flow.AuthCodeURL(attempt.State, oidc.Nonce(attempt.Nonce), oauth2.S256ChallengeOption(attempt.Verifier)), attempt, nil
}

// Finish trades the code that the browser came back with for its ID token.
func (p *Provider) Finish(ctx context.Context, client config.OIDCClient, attempt Attempt, code string) (Token, error) {
	flow, err := p.flow(ctx, client)
	if err != nil {
		return Token{}, err
	}
	jwt, err := p.exchange(ctx, flow, attempt, code)
	if err != nil {
		return Token{}, err
	}
	token, err := p.Verify(ctx, jwt, client.ClientID)
	if err == nil && token.nonce != attempt.Nonce {
		return Token{}, problem.Unauthenticated.New("the identity provider's token belongs to another sign-in")
	}
	return token, err
}

func (p *Provider) exchange(ctx context.Context, flow *oauth2.Config, attempt Attempt, code string) (jwt string, _ error) {
	if !p.exchanges.Allow() {
		return "", problem.Overloaded.New("too many sign-ins are in progress")
	}
	client, err := p.client()
	if p.logged(err) != nil {
		return "", errUnreachable
	}
	tokens, err := flow.Exchange(oidc.ClientContext(ctx, client), code, oauth2.VerifierOption(attempt.Verifier))
	// The provider's description of the error is not logged, because it may quote the code.
	if refusal, refused := errors.AsType[*oauth2.RetrieveError](err); refused {
		if refusal.Response.StatusCode < http.StatusInternalServerError {
			return "", problem.Unauthenticated.New("the identity provider refused the sign-in: %.60q", refusal.ErrorCode)
		}
		err = fmt.Errorf("%s answered %s", flow.Endpoint.TokenURL, refusal.Response.Status)
	}
	if p.logged(err) != nil {
		return "", errUnreachable
	}
	jwt, _ = tokens.Extra("id_token").(string)
	return jwt, nil
}

func (p *Provider) flow(ctx context.Context, client config.OIDCClient) (*oauth2.Config, error) {
	endpoint, err := p.endpoint.get(ctx, func(oauth2.Endpoint) bool { return true })
	if err != nil {
		return nil, errUnreachable
	}
	if client.ClientSecret == "" {
		endpoint.AuthStyle = oauth2.AuthStyleInParams // a public client has only its id to send
	}
	scopes := client.Scopes
	if scopes == nil {
		scopes = []string{"profile", "email"}
	}
	return &oauth2.Config{
		ClientID: client.ClientID, ClientSecret: string(client.ClientSecret), RedirectURL: client.RedirectURL,
		Endpoint: endpoint, Scopes: append([]string{oidc.ScopeOpenID}, scopes...),
	}, nil
}
