package compare

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/troupemq/troupe/cmd/internal/bench"
)

const (
	qpidVersion = "2.10.0"
	qpidPOM     = `<project><modelVersion>4.0.0</modelVersion><groupId>compare</groupId><artifactId>compare</artifactId><version>0</version><dependencies>
<dependency><groupId>org.apache.qpid</groupId><artifactId>qpid-jms-client</artifactId><version>` + qpidVersion + `</version></dependency>
</dependencies></project>`
)

//go:embed jms/Load.java
var jmsSource []byte

func qpidJars() string { return cached("qpid-jms-" + qpidVersion) }

// installJMS also compiles the driver into the pass's directory.
func installJMS(ctx context.Context, p *pass) (string, error) {
	if err := need("java", "javac"); err != nil {
		return "", err
	}
	err := p.installOnce(qpidJars(), func(dir string) error {
		if err := need("mvn"); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, "pom.xml"), []byte(qpidPOM), 0o600); err != nil {
			return err
		}
		_, err := runProgram(ctx, dir, nil, "mvn", "--batch-mode", "--quiet", mavenDependency+"copy-dependencies", "-DoutputDirectory="+dir)
		return err
	})
	if err == nil {
		err = os.WriteFile(filepath.Join(p.dir, "Load.java"), jmsSource, 0o600)
	}
	if err == nil {
		_, err = runProgram(ctx, p.dir, nil, "javac", "-cp", qpidJars()+"/*", "Load.java")
	}
	if err != nil {
		return "", err
	}
	java, err := javaVersion(ctx)
	return "Qpid JMS " + qpidVersion + " on " + java, err
}

func (s *server) driveJMS(ctx context.Context, t trial) (result bench.Result, err error) {
	p := s.pass
	output, err := runProgram(ctx, p.dir, nil, "java", "-Xms1G", "-Xmx1G", "-XX:+UseParallelGC", "-cp", qpidJars()+"/*:.", "Load", s.url, s.naming.Queue,
		fmt.Sprint(t.jmsProducers), fmt.Sprint(t.jmsWindow), fmt.Sprint((p.warmup + p.jvmWarmup/3).Milliseconds()), fmt.Sprint(p.time.Milliseconds()))
	if err != nil {
		return result, err
	}
	result.Workload = t.name
	err = json.Unmarshal([]byte(output[strings.LastIndex(output, "\n")+1:]), &result)
	return result, err
}
