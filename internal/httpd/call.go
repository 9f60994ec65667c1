package httpd

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/bobbin-yarn/bobbin/protocols/ids"
)

// An Answer is a reply that has yet to be sent: a [Document], a [Text] or a [Failure].
type Answer interface {
	ServeHTTP(http.ResponseWriter, *http.Request)
}

func (d Document) ServeHTTP(w http.ResponseWriter, r *http.Request) { d.Send(w, r, http.StatusOK) }

// Text is a reply that is no document. As an error, it ends a call with that reply.
type Text struct {
	Status   int
	Text     string
	Location string
}

func (t Text) Error() string { return t.Text }

func (t Text) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	if t.Location != "" {
		w.Header().Set("Location", t.Location)
	}
	begin(w, "text/plain; charset=utf-8", t.Status)
	_, _ = io.WriteString(w, t.Text) // a client that has left needs no answer
}

// A Failure is an error that is sent as a RemoteException.
type Failure struct {
	Exception
	Message string
}

func (f Failure) Error() string { return f.Message }

func (f Failure) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	Error(w, r, f.Exception, f.Message)
}

// Errorf words a failure as stock does, whose own exceptions carry their text inside another.
func (e Exception) Errorf(format string, args ...any) error {
	if strings.HasPrefix(e.Class, "org.apache.hadoop.yarn.webapp.") {
		format = "java.lang.Exception: " + format
	}
	return Failure{e, fmt.Sprintf(format, args...)}
}

// A Call is the handler of one REST call. An error that is no [Answer] is sent as [Internal].
type Call func(*http.Request) (Answer, error)

func (c Call) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	answer, err := c(r)
	if err != nil && !errors.As(err, &answer) {
		answer = Failure{Internal, err.Error()}
	}
	answer.ServeHTTP(w, r)
}

// Routes is a table of calls under one prefix.
type Routes struct {
	mux    *http.ServeMux
	prefix string
}

// NewRoutes returns an empty table.
func NewRoutes(prefix string) Routes { return Routes{http.NewServeMux(), prefix} }

// Add serves a pattern such as "GET /apps/{app}", with or without a slash at its end.
func (t Routes) Add(pattern string, handler http.Handler) {
	method, path, _ := strings.Cut(pattern, " ")
	t.mux.Handle(method+" "+t.prefix+path, handler)
	t.mux.Handle(method+" "+t.prefix+path+"/{$}", handler)
}

func (t Routes) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for _, method := range []string{r.Method, http.MethodGet, http.MethodPost, http.MethodPut} {
		if _, pattern := t.mux.Handler(&http.Request{Method: method, URL: r.URL}); pattern != "" {
			t.mux.ServeHTTP(w, r) // which names the allowed methods, if this is not one
			return
		}
	}
	Error(w, r, NotFound, "there is no call "+r.URL.Path)
}

// PathID reads an id from the request's path.
func PathID[ID ids.App | ids.Attempt | ids.Container](r *http.Request, name string, parse func(string) (ID, error)) (ID, error) {
	id, err := parse(r.PathValue(name))
	if err != nil {
		return id, Failure{BadRequest, BadArgument.Class + ": " + err.Error()}
	}
	return id, nil
}
