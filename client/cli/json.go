package cli

import (
	"encoding/json"
	"math"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/bobbin-yarn/bobbin/protocols/ids"
	"github.com/bobbin-yarn/bobbin/protocols/pb"
)

func (c *call) json() bool { return c.args.has("json") }

func (c *call) printJSON(value any) error {
	enc := json.NewEncoder(c.out)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	return enc.Encode(value)
}

// show prints a report as JSON or with asText, as the user chose.
func (c *call) show(report proto.Message, asText func()) error {
	if c.json() {
		return c.printJSON(plain(report))
	}
	asText()
	return nil
}

// showAll is show for a list.
func showAll[M proto.Message](c *call, reports []M, asText func()) error {
	if c.json() {
		return c.printJSON(plainAll(reports))
	}
	asText()
	return nil
}

func plainAll[M proto.Message](reports []M) []any {
	all := make([]any, len(reports))
	for i, r := range reports {
		all[i] = plain(r)
	}
	return all
}

// plain converts a message for scripts. Unlike protojson it writes ids and
// states as the commands take them, keeps numbers numbers, and drops tokens.
func plain(m proto.Message) any {
	switch m := m.(type) {
	case *pb.ApplicationId:
		return ids.AppFromProto(m).String()
	case *pb.ApplicationAttemptId:
		return ids.AttemptFromProto(m).String()
	case *pb.ContainerId:
		return ids.ContainerFromProto(m).String()
	case *pb.NodeId:
		return ids.NodeFromProto(m).String()
	case *pb.Priority:
		return m.GetPriority()
	case *pb.Token:
		return nil
	}
	object := map[string]any{}
	for field, value := range m.ProtoReflect().Range {
		if field.IsList() {
			items := make([]any, value.List().Len())
			for i := range items {
				items[i] = plainValue(field, value.List().Get(i))
			}
			object[field.JSONName()] = items
		} else if v := plainValue(field, value); v != nil {
			object[field.JSONName()] = v
		}
	}
	return object
}

func plainValue(field protoreflect.FieldDescriptor, value protoreflect.Value) any {
	switch field.Kind() {
	case protoreflect.MessageKind:
		return plain(value.Message().Interface())
	case protoreflect.EnumKind:
		return numberName(field.Enum(), value.Enum())
	case protoreflect.FloatKind:
		if math.IsNaN(value.Float()) || math.IsInf(value.Float(), 0) {
			return nil // stock divides by an empty cluster's size, and JSON has no word for that
		}
	}
	return value.Interface()
}
