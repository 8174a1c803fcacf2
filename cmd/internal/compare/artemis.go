package compare

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

const artemisVersion = "2.40.0"

func artemisHome() string { return cached("artemis", "apache-artemis-"+artemisVersion) }

func installArtemis(ctx context.Context, p *pass) (string, error) {
	if err := need("java", "keytool"); err != nil {
		return "", err
	}
	err := p.installOnce(artemisHome(), func(dir string) error {
		if err := need("mvn", "tar"); err != nil {
			return err
		}
		if _, err := runProgram(ctx, p.dir, nil, "mvn", "--batch-mode", "--quiet", mavenDependency+"copy", "-DoutputDirectory="+p.dir,
			"-Dartifact=org.apache.activemq:apache-artemis:"+artemisVersion+":tar.gz:bin"); err != nil {
			return err
		}
		_, err := runProgram(ctx, dir, nil, "tar", "--strip-components=1", "-xzf", filepath.Join(p.dir, "apache-artemis-"+artemisVersion+"-bin.tar.gz"))
		return err
	})
	if err != nil {
		return "", err
	}
	java, err := javaVersion(ctx)
	return "Artemis " + artemisVersion + " on " + java, err
}

const (
	artemisHeap = "-Xms4G -Xmx4G"
	// The credit never falls below the workloads' window.
	artemisAcceptor = "protocols=AMQP;useEpoll=true;tcpSendBufferSize=1048576;tcpReceiveBufferSize=1048576;amqpCredits=2000;amqpLowCredits=1000"
	keyStore        = "broker.p12"
	keyStoreSecret  = "loopback"
)

// startArtemis has `artemis create` time the disk, and then changes what docs/comparison.md lists.
func startArtemis(ctx context.Context, s *server) error {
	const libaio = "its libaio journal needs x86-64, libaio (Debian: libaio1) and a file system with direct I/O"
	if _, err := runProgram(ctx, s.dir, nil, filepath.Join(artemisHome(), "bin", "artemis"), "create", "broker", "--silent", "--aio", "--no-web",
		"--host", "127.0.0.1", "--user", "guest", "--password", "guest", "--allow-anonymous"); err != nil {
		return fmt.Errorf("%w\n%s", err, libaio)
	}
	plain, secure := s.takeAddress(), s.takeAddress()
	s.url, s.secureURL = "amqp://"+plain, "amqps://"+secure
	acceptors := fmt.Sprintf(`<acceptor name="plain">tcp://%s?%s</acceptor><acceptor name="tls">tcp://%s?%[2]s;sslEnabled=true;keyStorePath=%[4]s;keyStorePassword=%[5]s</acceptor>`,
		plain, artemisAcceptor, secure, keyStore, keyStoreSecret)
	err := setElements(filepath.Join(s.dir, "broker", "etc", "broker.xml"), map[string]string{
		"acceptors":          acceptors,
		"journal-datasync":   "true",
		"journal-min-files":  "20",
		"journal-pool-files": "100",
		"critical-analyzer":  "false", // It would take a pause for a hang.
		"max-disk-usage":     "-1",
	}, "<security-enabled>false</security-enabled><global-max-size>800M</global-max-size>")
	if err = cmp.Or(err, makeKeyStore(ctx, s)); err != nil {
		return err
	}
	env := append(os.Environ(), "JAVA_ARGS_APPEND="+artemisHeap)
	if err := s.launch(ctx, "Server is now active", env, filepath.Join(s.dir, "broker", "bin", "artemis"), "run"); err != nil {
		return err
	}
	if !strings.Contains(s.processes[0].output(), "Using AIO Journal") {
		return errors.New("it fell back to another journal; " + libaio)
	}
	return nil
}

// setElements replaces the contents of elements of broker.xml, and adds more to its core.
func setElements(file string, contents map[string]string, more string) error {
	xml, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	xml = regexp.MustCompile(`(?s)<!--.*?-->`).ReplaceAll(xml, nil)
	for name, content := range contents {
		element := regexp.MustCompile(fmt.Sprintf(`(?s)<%s>.*?</%[1]s>`, name))
		if !element.Match(xml) {
			return fmt.Errorf("%s has no <%s>", file, name)
		}
		xml = element.ReplaceAllLiteral(xml, fmt.Appendf(nil, "<%s>%s</%[1]s>", name, content))
	}
	return os.WriteFile(file, []byte(strings.Replace(string(xml), "</core>", more+"</core>", 1)), 0o600)
}

// makeKeyStore gives it a key of the same kind as the others', since it comes without what it needs to read PEM.
func makeKeyStore(ctx context.Context, s *server) error {
	keytool := func(args ...string) (string, error) {
		return runProgram(ctx, s.dir, nil, "keytool", append(args, "-keystore", keyStore, "-storepass", keyStoreSecret, "-alias", "broker")...)
	}
	if _, err := keytool("-genkeypair", "-keyalg", "EC", "-groupname", "secp256r1", "-dname", "CN=broker", "-ext", "san=ip:127.0.0.1"); err != nil {
		return err
	}
	certificate, err := keytool("-exportcert", "-rfc")
	s.trust.RootCAs = x509.NewCertPool()
	s.trust.RootCAs.AppendCertsFromPEM([]byte(certificate))
	return err
}
