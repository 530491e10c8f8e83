package remote

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"time"

	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"
	"oras.land/oras-go/v2/registry/remote/retry"

	"github.com/wasmeval/wasmeval/hostfns/fault"
)

const (
	longestSilence = time.Minute
	mostRedirects  = 10
)

func fetchURL(ctx context.Context, source Source, options Options) ([]byte, error) {
	if data, found := options.cached(source.pin); found {
		return data, nil
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, source.url.String(), nil)
	if err != nil {
		return nil, err
	}
	response, err := newClient().Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, refusal(response.StatusCode)
	}
	return options.receive(response.Body, response.ContentLength, source.pin)
}

func newClient() *http.Client {
	dialer := &net.Dialer{Timeout: longestSilence}
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dialer.DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return impatientConn{conn}, nil
		},
	}
	return &http.Client{Transport: secureOnly{retry.NewTransport(transport)}, CheckRedirect: checkRedirect}
}

func checkRedirect(next *http.Request, earlier []*http.Request) error {
	switch {
	case len(earlier) >= mostRedirects:
		return errors.New("there are too many redirects")
	case earlier[len(earlier)-1].URL.Scheme == "https" && next.URL.Scheme != "https":
		return fault.New(fault.Denied, "it redirects from https to plain http")
	}
	// The earlier URL's query may hold a token.
	next.Header.Del("Referer")
	return nil
}

// secureOnly sees every request, including those to a registry's token service and storage.
type secureOnly struct{ http.RoundTripper }

func (s secureOnly) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != "https" && !isLoopback(request.URL) {
		return nil, fault.New(fault.Denied, "plain http is only for this machine, not for %s", request.URL.Host).WithHint("use https")
	}
	return s.RoundTripper.RoundTrip(request)
}

func isLoopback(address *url.URL) bool {
	return address.Hostname() == "localhost" || net.ParseIP(address.Hostname()).IsLoopback()
}

// impatientConn ends a transfer that has stalled, but not one that is only slow.
type impatientConn struct{ net.Conn }

func (c impatientConn) Read(data []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(longestSilence))
	return c.Conn.Read(data)
}

func (c impatientConn) Write(data []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(longestSilence))
	return c.Conn.Write(data)
}

func refusal(status int) *fault.Error {
	return fault.New(fault.Usage, "the server answered %d %s", status, http.StatusText(status))
}

// explain drops the URLs that the libraries put in errors, as those may be signed or hold a token.
func explain(source Source, err error) error {
	signIn := "sign in with `docker login " + source.url.Host + "`, and check the repository's name"
	if failed, is := errors.AsType[*url.Error](err); is {
		err = failed.Err
	}
	answer, answered := errors.AsType[*errcode.ErrorResponse](err)
	switch {
	case answered && (answer.StatusCode == http.StatusUnauthorized || answer.StatusCode == http.StatusForbidden):
		err = refusal(answer.StatusCode).WithHint("%s", signIn)
	case answered && len(answer.Errors) > 0:
		err = fault.New(fault.Usage, "%w: %w", refusal(answer.StatusCode), answer.Errors)
	case answered:
		err = refusal(answer.StatusCode)
	case errors.Is(err, auth.ErrBasicCredentialNotFound):
		err = fault.New(fault.Usage, "the registry asks for credentials").WithHint("%s", signIn)
	case errors.Is(err, errdef.ErrNotFound):
		err = fault.New(fault.Usage, "the registry has no such pack").WithHint("check the repository, and the tag or digest")
	}
	return fault.Within(source.String(), err)
}
