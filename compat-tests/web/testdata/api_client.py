"""Takes an application through its life with the yarn-api-client package.

Usage: api_client.py RM_URL NM_URL
"""

import sys
import time
from collections.abc import Callable

from yarn_api_client import NodeManager, ResourceManager
from yarn_api_client.auth import SimpleAuth


def wait_for(what: str, condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)


def main(rm_url: str, nm_url: str) -> None:
    rm = ResourceManager([rm_url], auth=SimpleAuth("alice"))
    nm = NodeManager(nm_url)
    assert rm.cluster_information().data["clusterInfo"]["haState"] == "ACTIVE"
    assert rm.cluster_metrics().data["clusterMetrics"]["activeNodes"] == 1
    partition = rm.cluster_queue_partition(rm.cluster_scheduler_queue("etl"), "")
    assert rm.cluster_scheduler_queue_availability(partition, 50)

    app = rm.cluster_new_application().data["application-id"]
    rm.cluster_submit_application(
        {
            "application-id": app,
            "application-name": "from Python",
            "application-type": "PYTHON",
            "queue": "default",
            "resource": {"memory": 1024, "vCores": 1},
            "am-container-spec": {"commands": {"command": "sleep 600"}},
        }
    )
    wait_for(
        "the master", lambda: bool(nm.node_applications(user="alice").data["apps"])
    )
    listed = rm.cluster_applications(states=["ACCEPTED"], application_types=["python"])
    assert [a["user"] for a in listed.data["apps"]["app"]] == ["alice"]

    attempt = rm.cluster_application_attempts(app).data["appAttempts"]["appAttempt"][0]
    master = attempt["containerId"]
    containers = rm.cluster_application_attempt_containers(app, attempt["appAttemptId"])
    assert containers.data["container"]["containerId"] == master
    assert nm.node_container(master).data["container"]["user"] == "alice"
    assert rm.cluster_node(attempt["nodeId"]).data["node"]["usedMemoryMB"] == 1024

    assert rm.cluster_change_application_priority(app, 3).data["priority"] == 3
    assert rm.cluster_change_application_queue(app, "etl").data["queue"] == "root.etl"
    end = "2099-01-02T03:04:05.000+0000"
    changed = rm.cluster_update_application_timeout(app, "LIFETIME", end)
    assert changed.data["timeout"]["expiryTime"].startswith("2099")

    rm.cluster_application_kill(app)
    wait_for(
        "the end", lambda: rm.cluster_application_state(app).data["state"] == "KILLED"
    )
    counts = rm.cluster_application_statistics(["KILLED"], ["python"])
    assert counts.data["appStatInfo"]["statItem"][0]["count"] == 1


if __name__ == "__main__":
    main(*sys.argv[1:])
