package rest

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/internal/hadoopfs"
	"github.com/bobbin-yarn/bobbin/internal/httpd"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/tokens"
	"github.com/bobbin-yarn/bobbin/protocols/writable"
	"github.com/bobbin-yarn/bobbin/rm/scheduler"
)

func (s server) checkSubmissionsOn() error {
	if !conf.RESTSubmissions.Get(s.Conf) {
		return httpd.Text{Status: http.StatusForbidden, Text: "App submission via REST is disabled."}
	}
	return nil
}

func (s server) newApplication(r *http.Request) (answer, error) {
	if err := s.checkSubmissionsOn(); err != nil {
		return nil, err
	}
	resp, err := s.NewApplication(r.Context(), new(pb.GetNewApplicationRequest))
	if err != nil {
		return nil, err
	}
	return bare("NewApplication", fields{
		"application-id", ids.AppFromProto(resp.GetApplicationId()),
		"maximum-resource-capability", s.amount(s.Types.FromProto(resp.GetMaximumCapability())),
	}), nil
}

func (s server) submit(r *http.Request) (answer, error) {
	if err := s.checkSubmissionsOn(); err != nil {
		return nil, err
	}
	body, err := httpd.ReadBody(r)
	if err != nil {
		return nil, err
	}
	id, err := ids.ParseApp(body.Get("application-id").Text())
	if err != nil {
		return nil, httpd.BadRequest.Errorf("Could not parse application id %s", body.Get("application-id").Text())
	}
	if body.Get("reservation-id").Text() != "" {
		return noReservations(r)
	}
	submission := s.readSubmission(id, body)
	if err := body.Err(); err != nil {
		return nil, err
	}
	if _, err := s.Submit(r.Context(), &pb.SubmitApplicationRequest{ApplicationSubmissionContext: submission}); err != nil {
		return nil, httpd.BadRequest.Errorf("%v", err)
	}
	at := url.URL{Scheme: httpd.Scheme(r), Host: r.Host, Path: Prefix + "/apps/" + id.String()}
	return httpd.Text{Status: http.StatusAccepted, Location: at.String()}, nil
}

// readSubmission has stock's defaults, which are not those of RPC.
func (s server) readSubmission(id ids.App, e *httpd.Element) *pb.ApplicationSubmissionContext {
	size := s.Types.Proto(s.readAmount(e.Get("resource")))
	submission := &pb.ApplicationSubmissionContext{
		ApplicationId: id.Proto(), ApplicationName: new(e.Get("application-name").Text()), ApplicationType: new(e.Get("application-type").Text()),
		Queue: e.Get("queue").Optional(), Priority: &pb.Priority{Priority: new(int32(e.Get("priority").Int(32, -1)))},
		AmContainerSpec: readLaunch(e.Get("am-container-spec")), Resource: size,
		UnmanagedAm: new(e.Get("unmanaged-AM").Bool(false)), CancelTokensWhenComplete: new(e.Get("cancel-tokens-when-complete").Bool(true)),
		MaxAppAttempts:                          new(int32(e.Get("max-app-attempts").Int(32, 0))),
		KeepContainersAcrossApplicationAttempts: new(e.Get("keep-containers-across-application-attempts").Bool(false)),
		AttemptFailuresValidityInterval:         new(e.Get("attempt-failures-validity-interval").Int(64, -1)),
		NodeLabelExpression:                     new(e.Get("app-node-label-expression").Text()),
		AmContainerResourceRequest: []*pb.ResourceRequest{{
			ResourceName: new(scheduler.Anywhere), Capability: size, NumContainers: new(int32(1)), Priority: &pb.Priority{Priority: new(int32(0))},
			NodeLabelExpression: new(e.Get("am-container-node-label-expression").Text()),
		}},
	}
	for _, tag := range e.Get("application-tags").Texts("tag") {
		submission.ApplicationTags = append(submission.ApplicationTags, strings.ToLower(tag))
	}
	if logs := e.Get("log-aggregation-context"); logs != nil {
		submission.LogAggregationContext = &pb.LogAggregationContext{
			IncludePattern: logs.Get("log-include-pattern").Optional(), ExcludePattern: logs.Get("log-exclude-pattern").Optional(),
			RolledLogsIncludePattern:       logs.Get("rolled-log-include-pattern").Optional(),
			RolledLogsExcludePattern:       logs.Get("rolled-log-exclude-pattern").Optional(),
			LogAggregationPolicyClassName:  logs.Get("log-aggregation-policy-class-name").Optional(),
			LogAggregationPolicyParameters: logs.Get("log-aggregation-policy-parameters").Optional(),
		}
	}
	return submission
}

func readLaunch(e *httpd.Element) *pb.ContainerLaunchContext {
	launch := &pb.ContainerLaunchContext{Command: e.Get("commands").Texts("command"), Tokens: readCredentials(e.Get("credentials")).Bytes()}
	for _, entry := range e.Get("environment").All("entry") {
		launch.Environment = append(launch.Environment, &pb.StringStringMap{Key: new(entry.Get("key").Text()), Value: new(entry.Get("value").Text())})
	}
	for _, entry := range e.Get("service-data").All("entry") {
		if data := readBase64(entry.Get("value")); len(data) > 0 {
			launch.ServiceData = append(launch.ServiceData, &pb.StringBytesMap{Key: new(entry.Get("key").Text()), Value: data})
		}
	}
	for _, entry := range e.Get("application-acls").All("entry") {
		access := pb.ApplicationAccessType(readEnum(entry, "key", "APPACCESS_", pb.ApplicationAccessType_value))
		launch.ApplicationAcls = append(launch.ApplicationAcls, &pb.ApplicationACLMap{AccessType: &access, Acl: new(entry.Get("value").Text())})
	}
	for _, entry := range e.Get("local-resources").All("entry") {
		value := entry.Get("value")
		if value.Get("resource").Text() == "" {
			entry.Failf("the local resource %.80q has no address", entry.Get("key").Text())
			continue
		}
		launch.LocalResources = append(launch.LocalResources, &pb.StringLocalResourceMap{Key: new(entry.Get("key").Text()), Value: readResource(value)})
	}
	return launch
}

func readResource(e *httpd.Element) *pb.LocalResource {
	address := e.Get("resource")
	location := hadoopfs.ParseLocation(strings.TrimSpace(address.Text()))
	var err error
	if location.Path, err = url.PathUnescape(location.Path); err != nil { // here it is a URI, and not a Hadoop path
		address.Failf("%v", err)
	}
	return &pb.LocalResource{
		Resource: location.Proto(), Size: new(e.Get("size").Int(64, 0)), Timestamp: new(e.Get("timestamp").Int(64, 0)),
		Type:       pb.LocalResourceType(readEnum(e, "type", "", pb.LocalResourceType_value)).Enum(),
		Visibility: pb.LocalResourceVisibility(readEnum(e, "visibility", "", pb.LocalResourceVisibility_value)).Enum(),
		Pattern:    e.Get("pattern").Optional(),
	}
}

func readEnum(parent *httpd.Element, name, prefix string, values map[string]int32) int32 {
	text := strings.TrimSpace(parent.Get(name).Text())
	value, known := values[prefix+text]
	if !known {
		parent.Failf("%.40q is no %s that YARN knows", text, name)
	}
	return value
}

func readCredentials(e *httpd.Element) tokens.Credentials {
	credentials := tokens.Credentials{Secrets: map[string][]byte{}}
	for _, entry := range e.Get("tokens").All("entry") {
		in := writable.NewReader(readBase64(entry.Get("value")))
		if credentials.Add(entry.Get("key").Text(), tokens.ReadToken(in)); in.Err() != nil {
			entry.Failf("Could not parse credentials data; exception message = %v", in.Err())
		}
	}
	for _, entry := range e.Get("secrets").All("entry") {
		credentials.Secrets[entry.Get("key").Text()] = readBase64(entry.Get("value"))
	}
	return credentials
}

func readBase64(e *httpd.Element) []byte {
	data, err := tokens.DecodeBase64(e.Text())
	if err != nil {
		e.Failf("%v", err)
	}
	return data
}
