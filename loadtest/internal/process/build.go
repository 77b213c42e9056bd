package process

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// BuildGateway builds cmd/gateway into dir, and returns the binary's path. Call it once
// and start the binary as often as needed. The working folder must be in the project.
func BuildGateway(ctx context.Context, dir string) (string, error) { return build(ctx, dir, "off") }

// BuildRelease is BuildGateway guided by the release profile. The first such build
// compiles every package again, which takes minutes.
func BuildRelease(ctx context.Context, dir string) (string, error) {
	source, err := exec.CommandContext(ctx, "go", "list", "-f", "{{.Dir}}", gatewayPackage).Output()
	if err != nil {
		return "", fmt.Errorf("finding the gateway (run this from the project's folder): %w", err)
	}
	return build(ctx, dir, filepath.Join(strings.TrimSpace(string(source)), "release.pgo"))
}

const gatewayPackage = "schemagate/cmd/gateway"

func build(ctx context.Context, dir, profile string) (string, error) {
	binary := filepath.Join(dir, "gateway")
	if runtime.GOOS == "windows" {
		binary += ".exe"
	}
	command := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-pgo="+profile, "-o", binary, gatewayPackage)
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the gateway (run this from the project's folder): %w\n%s", err, output)
	}
	return binary, nil
}
