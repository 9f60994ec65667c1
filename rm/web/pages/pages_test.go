package pages_test

import (
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bobbin-yarn/bobbin/client"
	"github.com/bobbin-yarn/bobbin/client/simnode"
	"github.com/bobbin-yarn/bobbin/conf"
	"github.com/bobbin-yarn/bobbin/hadooprpc"
	"github.com/bobbin-yarn/bobbin/protocols"
	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
	"github.com/bobbin-yarn/bobbin/protocols/resource"
)

const markup = `"'><x-planted>`

func TestStocksAddressesAnswerUnderEachScheduler(t *testing.T) {
	for _, scheduler := range []string{"capacity.CapacityScheduler", "fair.FairScheduler", "fifo.FifoScheduler"} {
		t.Run(scheduler, func(t *testing.T) {
			c := start(t, map[string]string{"yarn.resourcemanager.scheduler.class": "org.apache.hadoop.yarn.server.resourcemanager.scheduler." + scheduler})
			id := c.submit("alice", "nightly", "echo hello >stdout; sleep 600")
			report, err := c.as("alice").Application(t.Context(), id.App())
			must(t, err)
			app, master := id.App().String(), id.String()
			c.want(c.node+"/node/containerlogs/"+master+"/alice/stdout/?start=-4096", 200, "hello")
			for path, text := range map[string]string{
				"/": "Needs attention", "/ui2/": "Needs attention", "/cluster/": "nightly", "/cluster/cluster": "Hadoop 3.4.2", "/cluster/errors-and-warnings": "Needs attention",
				"/cluster/apps": app, "/cluster/apps/ACCEPTED": app, "/cluster/apps/KILLED": "!" + app,
				"/cluster/app/" + app: "nightly", "/cluster/failure/" + app: "nightly", "/cluster/logaggregationstatus/" + app: "Log aggregation Disabled",
				"/cluster/appattempt/" + id.Attempt.String(): "Attempts", "/cluster/container/" + master: "hello",
				"/cluster/scheduler?openQueues=Queue:%20default": "root", "/cluster/queue/" + report.GetQueue(): "alice 1 GiB",
				"/cluster/nodes": "1 GiB used, 7 GiB free", "/cluster/nodes/lost": "No node matches", "/cluster/nodelabels": c.nodeID.String(),
				"/cluster/node/" + c.nodeID.String(): master, "/cluster/configuration/queues": "as last loaded",
			} {
				c.want(c.rm+path, 200, text)
			}
			for path, text := range map[string]string{
				"/": "1 GiB of 8 GiB", "/node/node": "Healthy", "/node/allApplications": app, "/node/allContainers": master, "/node/application/" + app: master,
				"/node/container/" + master: "hello", "/node/containerlogs/" + master + "/alice": "hello", "/node/configuration": "yarn.nodemanager.log-dirs",
			} {
				c.want(c.node+path, 200, text)
			}
			c.want(c.rm+"/cluster/app/application_1_0001", 404, "does not know application_1_0001")
			c.want(c.rm+"/cluster/app/nonsense", 400, "nonsense")
			c.want(c.rm+"/cluster/apps/SLEEPING", 404, "SLEEPING is not a state")
			c.want(c.rm+"/cluster/node/absent:1", 404, "absent:1")
			c.want(c.node+"/node/absent", 404, "no page at /node/absent")
		})
	}
}

func TestApplicationsAreSearchedSortedAndPaged(t *testing.T) {
	c := start(t, nil)
	for i := range 60 {
		user := []string{"alice", "bob"}[i%2]
		id := c.submit(user, fmt.Sprintf("job-%02d", i), "", func(s *pb.ApplicationSubmissionContext) {
			s.UnmanagedAm, s.ApplicationTags = new(true), []string{fmt.Sprint("batch", i/10)}
		})
		must(t, c.as(user).Kill(t.Context(), id.App(), fmt.Sprint("Reason", i, ".")))
	}
	list := c.rm + "/cluster/apps"
	c.want(list, 200, "Killed 60", "1–50 of 60", "job-59", "!job-09")
	c.want(list+"?page=2", 200, "51–60 of 60", "job-09", "!job-10")
	c.want(list+"?page=99999999999", 200, "51–60 of 60")
	c.want(list+"?sort=name", 200, "job-00", "!job-50")
	c.want(list+"?user=bob&q=BATCH3", 200, "All 5", "job-31", "!job-30", "!job-41")
	c.want(list+"?q=reason17.", 200, "All 1", "job-17")
	c.want(c.rm+"/cluster/queue/absent", 404, "no queue absent")
	c.want(list+"?queue=root", 200, "All 60")
	c.want(list+"?queue=roo", 200, "No application matches")
	c.want(list+"?state=failed", 200, "Killed 60", "No application matches")
}

func TestUsersTextStaysText(t *testing.T) {
	c := start(t, map[string]string{"bobbin.note": markup})
	id := c.submit("alice", markup, `printf %s \"\$T\" | tee stderr >\"\$T\"; exit 1`, func(s *pb.ApplicationSubmissionContext) {
		s.ApplicationType, s.ApplicationTags = new(markup), []string{markup}
		s.AmContainerSpec.Environment = []*pb.StringStringMap{{Key: new("T"), Value: new(strings.ReplaceAll(markup, `"`, `\"`))}}
	})
	logs, escaped := c.rm+"/cluster/container/"+id.String(), url.QueryEscape(markup)
	for _, page := range []string{
		c.rm + "/cluster/app/" + id.App().String(), c.rm + "/cluster", c.rm + "/cluster/apps?q=" + escaped + "&" + escaped + "=" + escaped,
		c.rm + "/cluster/apps?user.name=" + escaped, c.rm + "/cluster/nodes?rack=" + escaped, c.rm + "/cluster/configuration",
		logs, logs + "/" + url.PathEscape(markup) + "?q=" + escaped, c.node + "/node/container/" + id.String(),
	} {
		c.want(c.rm+"/cluster/apps?state=failed", 200, "Failed 1")
		r := c.want(page, 200, markup)
		if strings.Contains(r.body, "<x-planted") {
			t.Errorf("%s holds a user's markup", page)
		}
		if policy := r.header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'; script-src 'nonce-") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s has the policy %q", page, policy)
		}
	}
	raw := c.get(logs + "/stderr?format=download")
	if raw.body != markup || !strings.HasPrefix(raw.header.Get("Content-Type"), "text/plain") ||
		raw.header.Get("Content-Disposition") != "attachment; filename="+id.String()+".stderr" {
		t.Errorf("the download is %q with %v", raw.body, raw.header)
	}
}

var withACLs = map[string]string{
	"yarn.acl.enable": "true", "yarn.admin.acl": "boss", "yarn.scheduler.capacity.root.acl_administer_queue": "boss",
	"yarn.log-aggregation-enable": "true", "yarn.nodemanager.remote-app-log-dir": "file://${hadoop.tmp.dir}/aggregated",
	"yarn.resourcemanager.max-completed-applications": "1",
}

func TestViewACLsHoldWhereverTheLogsAre(t *testing.T) {
	c := start(t, withACLs)
	id := c.submit("alice", "payroll", "echo salaries >stderr; while [ ! -e stop ]; do sleep 0.05; done; exit 1")
	app, logs := c.rm+"/cluster/app/"+id.App().String(), c.rm+"/cluster/container/"+id.String()+"/stderr"
	onNode := c.node + "/node/containerlogs/" + id.String() + "/alice/stderr"
	check := func(where string) {
		t.Helper()
		for _, user := range []string{"alice", "friend", "boss"} {
			c.want(app+"?user.name="+user, 200, "payroll")
			c.want(logs+"?user.name="+user, 200, "salaries", where)
		}
		c.want(onNode+"?user.name=boss", 200, "salaries", where)
		for _, query := range []string{"?", "?user.name=mallory"} {
			for _, page := range []string{app + query, logs + query, logs + query + "&format=text", logs + query + "&q=sal", onNode + query} {
				c.want(page, 403, "!salaries")
			}
			for _, page := range []string{"/cluster", "/cluster/apps", "/cluster/queue/default", "/cluster/node/" + c.nodeID.String()} {
				c.want(c.rm+page+query, 200, "!salaries")
			}
			c.want(c.rm+"/cluster/apps"+query+"&q=salaries", 200, "!payroll")
			c.want(c.node+"/node"+query, 200, "!salaries")
		}
	}
	check("from the node")
	c.want(app+"?user.name=alice", 200, "Kill application")
	c.want(app+"?user.name=friend", 200, "!Kill")

	must(t, os.WriteFile(filepath.Join(c.dir, "userlogs", id.App().String(), id.String(), "stop"), nil, 0o600))
	check("from the aggregated logs")
	c.want(c.rm+"/cluster?user.name=alice", 200, "payroll failed", "salaries")

	c.submit("bob", "next", "exit 1") // takes the place of the first
	c.want(app, 404)
	c.want(logs+"?user.name=alice", 200, "salaries")
	c.want(logs+"?user.name=boss", 200, "salaries")
	c.want(logs+"?user.name=mallory", 404, "!salaries")
	c.want(logs+"?user.name=x/../alice", 404, "!salaries")
}

func TestListsAndSettingsCanBeKeptFromOthers(t *testing.T) {
	settings := map[string]string{
		"yarn.webapp.filter-entity-list-by-user": "true", "hadoop.security.instrumentation.requires.admin": "true",
		"yarn.resourcemanager.webapp.ui-actions.enabled": "false",
	}
	maps.Copy(settings, withACLs)
	c := start(t, settings)
	id := c.submit("alice", "payroll", "sleep 600")
	for _, page := range []string{c.rm + "/cluster", c.rm + "/cluster/apps", c.rm + "/cluster/queue/default", c.rm + "/cluster/node/" + c.nodeID.String(), c.node + "/node", c.node + "/node/allApplications"} {
		c.want(page+"?user.name=boss", 200, "alice")
		c.want(page+"?user.name=mallory", 200, "!alice", "!payroll", "!"+id.App().String())
	}
	for _, page := range []string{c.rm + "/cluster/configuration", c.rm + "/cluster/configuration/queues", c.node + "/node/configuration"} {
		c.want(page+"?user.name=boss", 200)
		c.want(page+"?user.name=alice", 403, "Only administrators")
	}
	c.want(c.rm+"/cluster/app/"+id.App().String()+"?user.name=alice", 200, "!Kill")
}

func TestNoLogPathLeavesItsFolder(t *testing.T) {
	c := start(t, nil)
	secret := filepath.Join(c.dir, "secret")
	must(t, os.WriteFile(secret, []byte("the crown jewels"), 0o600))
	id := c.submit("alice", "prying", "ln -s "+secret+" link; ln -s "+c.dir+" folder; mkfifo pipe; echo ready >stdout; sleep 600")
	for _, logs := range []string{c.rm + "/cluster/container/" + id.String(), c.node + "/node/containerlogs/" + id.String() + "/alice"} {
		c.want(logs, 200, "ready", "!link", "!pipe")
		for _, name := range []string{"link", "pipe", "folder", "folder/secret", "../../../secret", secret} {
			for _, query := range []string{"", "?format=text", "?format=download", "?q=crown"} {
				c.want(logs+"/"+url.PathEscape(name)+query, 404, "!jewels")
			}
		}
	}
}

func TestTheEndOfAHugeLogNeedsNoneOfTheRest(t *testing.T) {
	c := start(t, nil)
	// A reader of this sparse file's start would not be done within the test's patience.
	id := c.submit("alice", "huge", "truncate -s 1T stdout; printf '\\nthe last words' >>stdout; sleep 600")
	for _, log := range []string{c.rm + "/cluster/container/" + id.String() + "/stdout", c.node + "/node/containerlogs/" + id.String() + "/alice/stdout"} {
		c.want(log, 200, "the last words", "1 TiB")
		if got := c.get(log + "?format=text&start=1099511627777&end=-6").body; got != "the last" {
			t.Errorf("a part of %s reads %q", log, got)
		}
		c.want(log+"?start=1000&end=2000", 200, "Bytes 1,000–2,000 of")
	}
}

func TestSettingsShowTheirStandingAndWhatChangedOnDisk(t *testing.T) {
	c := start(t, map[string]string{
		"yarn.resourcemanager.am.max-attempts": "7", "yarn.sharedcache.enabled": "true", "dfs.replication": "2",
		"fs.s3a.secret.key": "hunter2", "bobbin.copy": "${fs.s3a.secret.key}",
	})
	settings := c.rm + "/cluster/configuration"
	c.want(settings+"?q=am.max-attempts", 200, "7 yarn-site.xml:", "Honoured")
	c.want(settings+"?q=dfs.replication", 200, "Not used")
	c.want(settings+"?show=all&q=max-completed-applications", 200, "1000 default Honoured")
	c.want(settings+"?show=all", 200, "!hunter2")
	c.want(settings+"?q=hunter2", 200, "No setting matches")
	c.want(settings+"/queues", 200, "Same as on disk", "root.queues")

	file := filepath.Join(c.dir, "conf", "capacity-scheduler.xml")
	text, err := os.ReadFile(file)
	must(t, err)
	must(t, os.WriteFile(file, []byte(strings.Replace(string(text), "</configuration>", `
<property><name>yarn.scheduler.capacity.maximum-applications</name><value>12345</value></property>
<property><name>zk.password</name><value>hunter3</value></property></configuration>`, 1)), 0o600))
	c.want(c.rm+"/cluster", 200, "The queue file on disk is not the one in use")
	c.want(settings+"/queues", 200, "The file on disk differs", "12345", "zk.password is hidden", "!hunter3")
	c.want(settings+"?show=changed", 200, "On disk now: 12345", "!hunter3")

	_, err = protocols.RefreshQueues.Call(t.Context(), c.admin(), &pb.RefreshQueuesRequest{})
	must(t, err)
	c.want(settings+"/queues", 200, "Same as on disk", "12345", "!hunter3")
	c.want(settings+"?q=12345", 200, "Changed on disk 0", "12345 capacity-scheduler.xml:")
}

func TestEachStateOfANodeHasItsCause(t *testing.T) {
	exclude := filepath.Join(t.TempDir(), "exclude")
	must(t, os.WriteFile(exclude, []byte(simnode.Host(9)), 0o600))
	c := start(t, map[string]string{"yarn.resourcemanager.nodes.exclude-path": exclude, "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": "100"})
	tracker := client.NewLink(client.RMEndpoint(c.cfg, conf.RMTrackerAddress), hadooprpc.ClientOptions{User: "yarn"}, nil)
	defer tracker.Close()
	join := func(i int, complaint string) *simnode.Node {
		node := simnode.New(tracker, simnode.Options{ID: ids.Node{Host: simnode.Host(i), Port: 1}, Capacity: resource.Of(4096, 4)})
		must(t, node.Register(t.Context()))
		node.SetUnhealthy(complaint)
		_, err := node.Heartbeat(t.Context())
		must(t, err)
		return node
	}
	join(0, "")
	must(t, join(1, "").Unregister(t.Context()))
	for i := range 5 {
		join(2+i, "the fan has stopped")
	}
	nodes := c.rm + "/cluster/nodes"
	c.want(nodes+"?state=silent", 200, simnode.Host(0), "Its heartbeats have stopped")
	c.want(nodes+"/shutdown", 200, simnode.Host(1), "Its NodeManager was stopped")
	c.want(nodes+"/decommissioned", 200, simnode.Host(9), "listed in "+exclude)
	c.want(nodes+"?q=fan", 200, "Unhealthy 5", "!Shutdown")
	c.want(c.rm+"/cluster", 200, "Node "+simnode.Host(2)+":1 is unhealthy", "3 more nodes are unhealthy", "Node "+simnode.Host(0)+":1 is silent")
}

func TestLabelsDivideNodesAndQueues(t *testing.T) {
	c := start(t, map[string]string{
		"yarn.node-labels.enabled": "true", "yarn.node-labels.fs-store.root-dir": "file://${hadoop.tmp.dir}/labels",
		"yarn.scheduler.capacity.root.accessible-node-labels.gpu.capacity":         "100",
		"yarn.scheduler.capacity.root.default.accessible-node-labels.gpu.capacity": "100",
	})
	admin := c.admin()
	_, err := protocols.AddToClusterNodeLabels.Call(t.Context(), admin, &pb.AddToClusterNodeLabelsRequest{NodeLabels: []*pb.NodeLabel{{Name: new("gpu")}}})
	must(t, err)
	_, err = protocols.ReplaceLabelsOnNodes.Call(t.Context(), admin, &pb.ReplaceLabelsOnNodeRequest{
		NodeToLabels: []*pb.NodeIdToLabels{{NodeId: c.nodeID.Proto(), NodeLabels: []string{"gpu"}}},
	})
	must(t, err)
	c.submit("alice", "training", "sleep 600", func(s *pb.ApplicationSubmissionContext) { s.NodeLabelExpression = new("gpu") })

	c.want(c.rm+"/cluster/nodelabels", 200, "gpu 1 1 GiB of 8 GiB")
	c.want(c.rm+"/cluster/nodes/?node.label=gpu", 200, c.nodeID.String())
	c.want(c.rm+"/cluster/nodes/?node.label=", 200, "No node matches")
	c.want(c.rm+"/cluster/scheduler?label=gpu", 200, "default 1 GiB 8 GiB 8 GiB")
	c.want(c.rm+"/cluster/scheduler", 200, "default 0 0 0")
	c.want(c.rm+"/cluster", 200, "root.default on gpu")
}
