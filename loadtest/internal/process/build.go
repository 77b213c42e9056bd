package process

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
)

// BuildGateway builds cmd/gateway into dir as a release is built, with its
// default.pgo if it has one, and returns the binary's path. Call it once and
// start the binary as often as needed. The working folder must be in the project.
func BuildGateway(ctx context.Context, dir string) (string, error) {
	binary := filepath.Join(dir, "gateway")
	if runtime.GOOS == "windows" {
		binary += ".exe"
	}
	build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-o", binary, "schemagate/cmd/gateway")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the gateway (run this from the project's folder): %w\n%s", err, output)
	}
	return binary, nil
}
