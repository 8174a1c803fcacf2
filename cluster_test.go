package troupe

import (
	"strings"
	"testing"
)

func TestClusterOptionsAreChecked(t *testing.T) {
	for want, config := range map[string]Config{
		"give --cluster-listen":             {Join: []string{"127.0.0.1:7946"}},
		"must be HOST:PORT":                 {ClusterListen: "7946"},
		"since 0.0.0.0:7946 is not on":      {ClusterListen: "0.0.0.0:7946"},
		"since mq2:7946 is not on":          {ClusterListen: "127.0.0.1:0", Join: []string{"mq2:7946"}},
		"another member's --cluster-listen": {ClusterListen: "127.0.0.1:0", Join: []string{"127.0.0.1:0"}},
		"that other members can reach":      {ClusterListen: "127.0.0.1:0", ClusterAdvertise: "0.0.0.0:7946"},
		"so this one needs its own":         {ClusterListen: "127.0.0.1:0", ReplicaCA: "ca.pem"},
		"must be text of at most 128 bytes": {ClusterListen: "127.0.0.1:0", MemberName: "a\nb"},
	} {
		config.Journal = "memory"
		if err := config.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
