package conf_test

import (
	"context"
	"fmt"
	"log"

	"github.com/bobbin-yarn/bobbin/conf"
)

func Example() {
	cfg, err := conf.Load(context.Background(), "testdata/example", conf.NodeManager)
	if err != nil {
		log.Fatal(err) // it names the file, line and key of every bad value
	}
	fmt.Println(conf.NMLocalDirs.Get(cfg))
	fmt.Println(conf.RMAddress.Dial(cfg))
	fmt.Println(conf.RMHeartbeatInterval.Get(cfg)) // Hadoop's default
	// Output:
	// [/data1/yarn /data2/yarn]
	// [rm.example.com:8032]
	// 1s
}

func ExampleConfig_Review() {
	cfg, err := conf.Load(context.Background(), "testdata/example", conf.ResourceManager)
	if err != nil {
		log.Fatal(err)
	}
	for _, notice := range cfg.Review(conf.ResourceManager).Notices {
		fmt.Printf("line %d: %s\n", notice.Source.Line, notice.Reason)
	}
	// Output: line 5: reservations are not supported
}
