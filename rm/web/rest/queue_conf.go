package rest

import (
	"maps"
	"net/http"
	"slices"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/httpd"
	"github.com/bobbin-yarn/bobbin/rm/queuestore"
)

func refusal(text string) error { return httpd.Text{Status: http.StatusBadRequest, Text: text} }

// withStore serves a call about the scheduler's settings. As in stock, these
// are for administrators while ACLs are on, whatever the store's own policy is.
func (s server) withStore(call httpd.Call) httpd.Call {
	return func(r *http.Request) (answer, error) {
		if s.Auth.ACLsEnabled() && !s.Caller(r.Context()).Admin {
			return nil, httpd.Forbidden.Errorf("Only admins can carry out this operation.")
		}
		if s.QueueStore == nil {
			return nil, refusal("This call needs the Capacity scheduler and a mutable configuration store: see " + conf.QueueStore.Name())
		}
		return call(r)
	}
}

func (s server) queueSettings(values map[string]string) answer {
	redact := s.Conf.Redactor()
	return mapped("configuration", fields{"property", httpd.Each(slices.Sorted(maps.Keys(values)), func(key string) fields {
		return fields{"name", key, "value", redact(conf.Setting{Key: key, Raw: values[key]}).Raw}
	})})
}

func (s server) queueConf(*http.Request) (answer, error) {
	return s.queueSettings(s.QueueStore.Current().Values), nil
}

func (s server) queueConfVersion(*http.Request) (answer, error) {
	return mapped("configversion", fields{"versionID", s.QueueStore.Current().Version}), nil
}

func readChange(r *http.Request) (queuestore.Change, error) {
	body, err := httpd.ReadBody(r)
	entries := func(e *httpd.Element) map[string]string {
		values := map[string]string{}
		for _, entry := range e.All("entry") {
			values[entry.Get("key").Text()] = entry.Get("value").Text()
		}
		return values
	}
	queues := func(name string) (changes []queuestore.QueueChange) {
		for _, e := range body.All(name) {
			changes = append(changes, queuestore.QueueChange{Path: e.Get("queue-name").Text(), Values: entries(e.Get("params"))})
		}
		return changes
	}
	change := queuestore.Change{
		Remove: body.Texts("remove-queue"), Add: queues("add-queue"), Update: queues("update-queue"), Global: entries(body.Get("global-updates")),
	}
	maps.Copy(change.Global, entries(body.Get("global"))) // which is how `yarn schedulerconf` also spells them
	return change, err
}

func (s server) changeQueueConf(r *http.Request) (answer, error) {
	change, err := readChange(r)
	if err != nil {
		return nil, err
	}
	if err := s.QueueStore.Change(r.Context(), change); err != nil {
		return nil, refusal(err.Error())
	}
	return httpd.Text{Status: http.StatusOK, Text: "Configuration change successfully applied."}, nil
}

func (s server) validateQueueConf(r *http.Request) (answer, error) {
	change, err := readChange(r)
	if err != nil {
		return nil, err
	}
	values, err := s.QueueStore.Validate(change)
	if err != nil {
		return nil, refusal("CapacityScheduler configuration validation failed:java.io.IOException: " + err.Error())
	}
	return s.queueSettings(values), nil
}

// formatQueueConf is a GET in stock, so the gate has not judged it as a change.
func (s server) formatQueueConf(r *http.Request) (answer, error) {
	if httpd.Anonymous(r) || httpd.FromBrowser(r) {
		return nil, httpd.Forbidden.Errorf("This call is a change: it needs a login or ?user.name=YOUR_NAME, and may not come from a browser")
	}
	if err := s.QueueStore.Format(r.Context()); err != nil {
		return nil, refusal(err.Error())
	}
	return httpd.Text{Status: http.StatusOK, Text: "Configuration under store successfully formatted."}, nil
}
