package process

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
)

// Server is a child that serves HTTP.
type Server struct {
	*Process
	URL string
}

// StartServer returns once the child answers /readyz at address. If it fails, no child is left running.
func StartServer(ctx context.Context, command Command, address string) (*Server, error) {
	child, err := Start(command)
	if err != nil {
		return nil, err
	}
	url := "http://" + address
	if err := child.WaitReady(ctx, Answers(url+"/readyz")); err != nil {
		child.Kill()
		return nil, err
	}
	return &Server{child, url}, nil
}

// StartGateway saves config in dir, and runs gateway serve with it on a free port.
func StartGateway(ctx context.Context, binary, dir, config string, env ...string) (*Server, error) {
	address, err := FreeAddress()
	if err != nil {
		return nil, err
	}
	file := filepath.Join(dir, "gateway.yaml")
	if err := os.WriteFile(file, []byte("listen: "+address+"\n"+config), 0o600); err != nil {
		return nil, err
	}
	return StartServer(ctx, Command{Name: "the gateway", Path: binary, Args: []string{"serve", "--config", file}, Env: env}, address)
}

// FreeAddress returns a loopback host:port that nothing listened on a moment ago.
func FreeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

var withoutKeepAlive = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

// Answers is a condition for WaitReady: a GET of the URL, on a new connection, gives 200.
func Answers(url string) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := Get(ctx, withoutKeepAlive, url)
		return err
	}
}

// Get returns the body of a reply. Any status but 200 is an error.
func Get(ctx context.Context, client *http.Client, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("GET %s: %s", request.URL.Redacted(), response.Status)
	}
	return io.ReadAll(response.Body)
}
