package compat

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/bobbin-yarn/bobbin/compat-tests/harness"
	_ "github.com/bobbin-yarn/bobbin/protocols" // registers our messages
)

func TestOurMessagesMatchStockDescriptors(t *testing.T) {
	t.Parallel()
	theirs := wireShapes(stockDescriptors(t))
	var files []*descriptorpb.FileDescriptorProto
	for _, name := range []protoreflect.FullName{"bobbin.yarn", "bobbin.ipc"} {
		protoregistry.GlobalFiles.RangeFilesByPackage(name, func(file protoreflect.FileDescriptor) bool {
			files = append(files, protodesc.ToFileDescriptorProto(file))
			return true
		})
	}
	ours := wireShapes(files)
	for _, name := range []string{"AllocateRequest", "RpcRequestHeader", "NodeAction"} {
		if len(ours[name]) == 0 {
			t.Errorf("%s was not compared", name)
		}
	}
	for name, shape := range ours {
		if want, ok := theirs[name]; !ok || !slices.Equal(shape, want) {
			t.Errorf("%s is\n\t%s\nbut Hadoop's is\n\t%s", name, strings.Join(shape, "\n\t"), strings.Join(want, "\n\t"))
		}
	}
}

func stockDescriptors(t *testing.T) []*descriptorpb.FileDescriptorProto {
	dir := harness.TempDir(t, "descriptors")
	args := []string{"Descriptors", filepath.Join(dir, "set")}
	for _, class := range []string{
		"yarn.proto.ApplicationClientProtocol", "yarn.proto.ApplicationMasterProtocol", "yarn.proto.ContainerManagementProtocol",
		"yarn.proto.ResourceTracker", "yarn.proto.ResourceManagerAdministrationProtocol", "yarn.proto.YarnSecurityTokenProtos",
		"yarn.proto.YarnServerResourceManagerRecoveryProtos", "ha.proto.HAServiceProtocolProtos",
		"ipc.protobuf.RpcHeaderProtos", "ipc.protobuf.IpcConnectionContextProtos", "ipc.protobuf.ProtobufRpcEngine2Protos",
	} {
		args = append(args, "org.apache.hadoop."+class)
	}
	harness.Client{Hadoop: harness.Hadoop(t), ConfDir: dir}.Program(harness.Compile(t, "testdata/descriptors"), args...).Run(t)
	var set descriptorpb.FileDescriptorSet
	data, err := os.ReadFile(args[1])
	if err == nil {
		err = proto.Unmarshal(data, &set)
	}
	if err != nil {
		t.Fatal(err)
	}
	return set.GetFile()
}

// wireShapes describes each message and enum, leaving out where our spelling differs from
// Hadoop's: packages, the Proto suffix, the case of field names, and one enum's prefix.
func wireShapes(files []*descriptorpb.FileDescriptorProto) map[string][]string {
	spelling := strings.NewReplacer(
		".hadoop.yarn.", "", ".hadoop.common.", "", ".bobbin.yarn.", "", ".bobbin.ipc.", "", "Proto", "", "DECOMMISSION_", "")
	shapes := map[string][]string{}
	var add func(string, []*descriptorpb.DescriptorProto, []*descriptorpb.EnumDescriptorProto)
	add = func(prefix string, messages []*descriptorpb.DescriptorProto, enums []*descriptorpb.EnumDescriptorProto) {
		for _, enum := range enums {
			lines := []string{"unset reads as " + spelling.Replace(enum.GetValue()[0].GetName())}
			for _, value := range enum.GetValue() {
				lines = append(lines, fmt.Sprint(value.GetNumber(), " ", spelling.Replace(value.GetName())))
			}
			shapes[prefix+spelling.Replace(enum.GetName())] = slices.Sorted(slices.Values(lines))
		}
		for _, message := range messages {
			var lines []string
			for _, f := range message.GetField() {
				lines = append(lines, fmt.Sprintln(f.GetNumber(), strings.ToLower(strings.ReplaceAll(f.GetName(), "_", "")), f.GetLabel(),
					f.GetType(), spelling.Replace(f.GetTypeName()), spelling.Replace(f.GetDefaultValue()), f.GetOptions().GetPacked()))
			}
			name := prefix + spelling.Replace(message.GetName())
			shapes[name] = slices.Sorted(slices.Values(lines))
			add(name+".", message.GetNestedType(), message.GetEnumType())
		}
	}
	for _, file := range files {
		add("", file.GetMessageType(), file.GetEnumType())
	}
	return shapes
}
