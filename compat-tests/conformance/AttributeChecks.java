package conformance;

import static conformance.Expect.equal;
import static conformance.Expect.fails;
import static conformance.Expect.holds;

import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.hadoop.yarn.api.protocolrecords.GetAttributesToNodesRequest;
import org.apache.hadoop.yarn.api.protocolrecords.GetClusterNodeAttributesRequest;
import org.apache.hadoop.yarn.api.protocolrecords.GetNodesToAttributesRequest;
import org.apache.hadoop.yarn.api.records.NodeAttribute;
import org.apache.hadoop.yarn.api.records.NodeAttributeType;
import org.apache.hadoop.yarn.api.records.NodeState;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.server.api.protocolrecords.AttributeMappingOperationType;
import org.apache.hadoop.yarn.server.api.protocolrecords.NodeToAttributes;
import org.apache.hadoop.yarn.server.api.protocolrecords.NodesToAttributesMappingRequest;

/** The node attributes that administrators set. */
final class AttributeChecks extends Topic {
  @Check
  void attributeIsAddedAndRemoved() throws Exception {
    String host = cluster().nodes(NodeState.RUNNING).get(0).getNodeId().getHost();
    NodeAttribute attribute = attribute("conformance");
    map(AttributeMappingOperationType.ADD, host, attribute);
    holds("the attribute is listed", listed(attribute));
    equal("the attribute's nodes", List.of(host + "=yes"), nodesOf(attribute));
    holds("the node has it", attributesOf(host).get(host).contains(attribute));

    map(AttributeMappingOperationType.REMOVE, host, attribute);
    holds("the attribute is no longer listed", !listed(attribute));
    equal("the attribute's nodes", List.of(), nodesOf(attribute));
  }

  @Check
  void unknownNodeHasNoAttributes() throws Exception {
    NodeAttribute attribute = attribute("conformance-refused");
    fails(
        YarnException.class,
        "Following nodes does not exist : [no-such-host]",
        () -> map(AttributeMappingOperationType.ADD, "no-such-host", attribute));
    holds("the attribute is not listed", !listed(attribute));
    equal("the attribute's nodes", List.of(), nodesOf(attribute));
    equal("the node's attributes", Map.of(), attributesOf("no-such-host"));
  }

  private static NodeAttribute attribute(String name) {
    return NodeAttribute.newInstance(name, NodeAttributeType.STRING, "yes");
  }

  private Object map(AttributeMappingOperationType operation, String host, NodeAttribute attribute)
      throws Exception {
    var mapping = List.of(NodeToAttributes.newInstance(host, List.of(attribute)));
    return cluster()
        .admin()
        .mapAttributesToNodes(
            NodesToAttributesMappingRequest.newInstance(operation, mapping, true));
  }

  private boolean listed(NodeAttribute attribute) throws Exception {
    var all = client().getClusterNodeAttributes(GetClusterNodeAttributesRequest.newInstance());
    return all.getNodeAttributes().stream()
        .anyMatch(info -> info.getAttributeKey().equals(attribute.getAttributeKey()));
  }

  private List<String> nodesOf(NodeAttribute attribute) throws Exception {
    var request = GetAttributesToNodesRequest.newInstance(Set.of(attribute.getAttributeKey()));
    return client()
        .getAttributesToNodes(request)
        .getAttributesToNodes()
        .getOrDefault(attribute.getAttributeKey(), List.of())
        .stream()
        .map(node -> node.getHostname() + "=" + node.getAttributeValue())
        .toList();
  }

  private Map<String, Set<NodeAttribute>> attributesOf(String host) throws Exception {
    return client()
        .getNodesToAttributes(GetNodesToAttributesRequest.newInstance(Set.of(host)))
        .getNodeToAttributes();
  }
}
