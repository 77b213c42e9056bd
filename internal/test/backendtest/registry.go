package backendtest

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
)

// UseRegistryOutage puts a proxy before the registry. While the returned
// flag is set it answers as a load balancer with no servers does.
func (b *Backend) UseRegistryOutage() (down *atomic.Bool, refused *atomic.Int64) {
	b.t.Helper()
	target, err := url.Parse(b.Registry.URL())
	if err != nil {
		b.t.Fatal(err)
	}
	down, refused = new(atomic.Bool), new(atomic.Int64)
	proxy := httputil.NewSingleHostReverseProxy(target)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if down.Load() {
			refused.Add(1)
			http.Error(w, "<html>no healthy upstream</html>", http.StatusBadGateway)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	b.t.Cleanup(server.Close)
	b.RegistryURL = server.URL
	return down, refused
}
