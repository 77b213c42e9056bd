package testenv

import (
	"flag"
	"runtime"
	"strconv"
)

// RaiseParallel lets more parallel tests run at once than a small machine has
// cores. Call it from TestMain, in a package whose tests mostly wait for sockets
// and timers. A -parallel flag on the command line still wins.
func RaiseParallel() {
	if err := flag.Set("test.parallel", strconv.Itoa(max(12, runtime.GOMAXPROCS(0)))); err != nil {
		panic(err)
	}
}
