package troupe

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/journal/group"
	"github.com/troupemq/troupe/journal/postgres"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/ops"
	"github.com/troupemq/troupe/mgmt/sites"
	"github.com/troupemq/troupe/paging"
	"github.com/troupemq/troupe/wire/formats"
)

// Config describes a broker. Only DataDir is required.
type Config struct {
	// DataDir holds the journal. It is created if absent, and locked against a second broker.
	DataDir string `json:"data"`
	// Journal is "auto" (the default), "aio" or "file". Two more need no DataDir: a
	// postgres:// URL, and "memory", which keeps nothing over a stop.
	Journal string `json:"journal"`

	// Standby waits while another broker has DataDir or the database, and then takes over.
	Standby bool `json:"standby"`
	// Replicas makes the broker a member of a group that shares no store. It has the HOST:PORT
	// for replication of each member, by name, and Node is this one's name among them.
	Replicas map[string]string `json:"replicas,omitempty"`
	Node     string            `json:"node,omitempty"`
	// ClusterSecret is the same on all members, and is required unless all are on loopback.
	ClusterSecret string `json:"-"`
	// ReplicaListen is the HOST:PORT to bind for replication, if not the node's own in Replicas.
	ReplicaListen string `json:"replicaListen,omitempty"`
	// ReplicaCA names a PEM file of the authorities that the members' TLSCert must come from.
	// Without it, the links have TLS all the same, and only ClusterSecret vouches for a peer.
	ReplicaCA string `json:"replicaCA,omitempty"`
	// ElectionTimeout is how long members go without their leader before they choose another: 700 ms by default.
	ElectionTimeout time.Duration `json:"electionTimeout,omitempty"`
	// Advertise is the HOST:PORT that clients are told of, by default that of the first listener.
	Advertise string `json:"advertise,omitempty"`
	// ClusterListen makes the broker a member of a scale-out cluster. It is the HOST:PORT, of TCP and
	// UDP, for all traffic between members, where port 0 picks one. Join has that of some others.
	ClusterListen string   `json:"clusterListen,omitempty"`
	Join          []string `json:"join,omitempty"`
	// ClusterAdvertise is the HOST:PORT at which other members reach this one, if not what ClusterListen bound.
	ClusterAdvertise string `json:"clusterAdvertise,omitempty"`
	// MemberName is what people call this member, by default its address. Nothing depends on it.
	MemberName string `json:"memberName,omitempty"`
	// Discovery is the name of a group to answer for on the local network, signed with any ClusterSecret. Empty is off.
	// DiscoveryAddress is the multicast or broadcast IP:PORT that questions come to, if not the default.
	Discovery        string `json:"discovery,omitempty"`
	DiscoveryAddress string `json:"discoveryAddress,omitempty"`

	// Listen is the addresses that clients connect to: HOST:PORT, where port 0
	// picks one, or unix:PATH. Each serves every protocol, also over WebSocket.
	Listen []string `json:"listen"`
	// ListenTLS is the same over TLS.
	ListenTLS []string `json:"listenTLS"`
	// TLSCert and TLSKey name PEM files, which are read again when they change.
	// With them, HTTP and the links of a group have TLS too.
	TLSCert string `json:"tlsCert"`
	TLSKey  string `json:"-"`
	// TLSClientCA names a PEM file of authorities. A client of ListenTLS must
	// then show a certificate from one, or with TLSClientOptional may show none.
	// A client of HTTP always may.
	TLSClientCA       string `json:"tlsClientCA"`
	TLSClientOptional bool   `json:"tlsClientOptional"`
	// AllowOrigins is the web pages that may open a WebSocket, each as
	// SCHEME://HOST[:PORT], or "*" for any. By default those from loopback may.
	AllowOrigins []string `json:"allowOrigins"`
	// HTTP is the HOST:PORT of the management API and the health checks.
	HTTP string `json:"http"`
	// AllowHosts is the names that HTTP may be asked for by, besides IP addresses,
	// localhost, the name that it binds, this machine's, and those of TLSCert.
	AllowHosts []string `json:"allowHosts"`
	// AllowAnonymous permits addresses other than loopback while there are no
	// users, although anybody who can reach them may then use the broker.
	AllowAnonymous bool `json:"allowAnonymous"`
	// Sites is the other brokers that the console can manage. SiteCA names a PEM
	// file of the authorities to trust for those with https, in place of the system's.
	Sites  []Site `json:"-"`
	SiteCA string `json:"-"`

	// MemoryLimit is the budget for messages in memory, in bytes; the rest are
	// paged. The default is a quarter of the machine's or the cgroup's memory.
	MemoryLimit int64 `json:"memoryLimit"`
	// MinFreeDisk is the free space, in bytes, below which producers wait. Zero
	// is 256 MiB or 5% of the volume, whichever is less; a negative value is none.
	MinFreeDisk int64 `json:"minFreeDisk"`
	// MaxMessageSize is in bytes, 100 MiB by default.
	MaxMessageSize int64 `json:"maxMessageSize"`
	// AlertMemory and AlertDisk are the percentages of the memory limit and of the
	// data's volume whose use is reported: 90 by default, or [None].
	AlertMemory int `json:"alertMemory"`
	AlertDisk   int `json:"alertDisk"`
	// TraceSize is the history of what became of messages, in bytes of memory and
	// of disk: a sixteenth of MemoryLimit, up to 16 MiB, by default, or [None].
	TraceSize int64 `json:"traceSize"`
	// TraceLog is the file for the messages that a [Setting] has logged, by default
	// in DataDir. With its older half it takes at most TraceLogSize, 64 MiB by default.
	TraceLog     string `json:"traceLog"`
	TraceLogSize int64  `json:"traceLogSize"`
	// TransactionTimeout rolls back a transaction that has asked for no time-out
	// of its own, unless it is prepared: 5 minutes by default, or [None].
	TransactionTimeout time.Duration `json:"transactionTimeout"`
	Settings           []Setting     `json:"settings"`
	// Definitions, unless nil, is applied before any client is let in. Users,
	// permissions and profiles that an earlier one had and this one lacks are removed.
	Definitions *admin.Document `json:"-"`

	Logger *slog.Logger `json:"-"`
}

const (
	defaultMaxMessageSize = 100 << 20
	largestMaxMessageSize = 1<<31 - 1
	leastMemoryLimit      = 16 << 10
	defaultAlertPercent   = 90
)

// Validate reports what [Start] would refuse without looking at the disk or the network.
func (c Config) Validate() error {
	_, err := c.complete()
	return err
}

// largestMessageBytes lets a client refuse a message before it disturbs a link.
// Memory bounds it only where there is no disk for a body to pass through.
func (c Config) largestMessageBytes() int64 {
	if core := c.forActors(); core.PieceBytes() == 0 {
		return min(c.MaxMessageSize, core.LargestCostBytes()-actors.OverheadBytes)
	}
	return c.MaxMessageSize
}

// complete checks c, and returns a copy with the defaults filled in.
func (c Config) complete() (Config, error) {
	c.Listen, c.Settings = append([]string{}, c.Listen...), append([]Setting{}, c.Settings...)
	c.ListenTLS, c.AllowOrigins = append([]string{}, c.ListenTLS...), append([]string{}, c.AllowOrigins...)
	c.AllowHosts, c.Join = append([]string{}, c.AllowHosts...), slices.Clone(c.Join)
	c.Journal = cmp.Or(c.Journal, "auto")
	c.MaxMessageSize = cmp.Or(c.MaxMessageSize, defaultMaxMessageSize)
	c.TransactionTimeout = cmp.Or(c.TransactionTimeout, actors.DefaultTransactionTimeout)
	c.AlertMemory, c.AlertDisk = cmp.Or(c.AlertMemory, defaultAlertPercent), cmp.Or(c.AlertDisk, defaultAlertPercent)
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	if c.Replicas = maps.Clone(c.Replicas); c.isReplica() {
		c.ElectionTimeout = cmp.Or(c.ElectionTimeout, group.DefaultElectionTimeout)
	}
	if c.MemoryLimit == 0 {
		c.MemoryLimit = paging.DefaultLimitBytes()
	}
	switch {
	case !c.inDatabase() && strings.ContainsAny(c.Journal, ":=@"): // It may hold a password.
		return c, errors.New("unknown journal; the URL of a database starts with postgres://")
	case !c.inDatabase() && !slices.Contains([]string{"auto", "aio", "file", "memory"}, c.Journal):
		return c, fmt.Errorf("unknown journal %q; use auto, aio, file, memory or a postgres:// URL", c.Journal)
	case postgres.IsURL(c.DataDir):
		return c, errors.New("the data directory is the URL of a database; give that as the journal, with --journal")
	case c.DataDir == "" && c.hasDataDir():
		return c, errors.New(`no data directory; name one, or choose the journal "memory"`)
	case c.MemoryLimit < leastMemoryLimit:
		return c, fmt.Errorf("a memory limit of %d bytes is too small; the least is 16KiB", c.MemoryLimit)
	case min(c.AlertMemory, c.AlertDisk) < None || max(c.AlertMemory, c.AlertDisk) > 100:
		return c, errors.New("the threshold of an alert is a percentage from 1 to 100, or none")
	case c.MaxMessageSize < 0 || c.MaxMessageSize > largestMaxMessageSize:
		return c, fmt.Errorf("a maximum message size of %d bytes is out of range; it must be positive and under 2GiB", c.MaxMessageSize)
	}
	if err := c.completeTracing(); err != nil {
		return c, err
	}
	if c.Definitions != nil {
		if err := ops.CheckDocument(c.Definitions); err != nil {
			return c, err
		}
		// Recovery needs all settings: without them, a message could expire to nowhere.
		c.Settings, c.Definitions = append(c.Settings, c.Definitions.Settings...), new(*c.Definitions)
		c.Definitions.Settings = nil
	}
	for _, s := range c.Settings {
		if err := ops.CoreSetting(s).Check(); err != nil {
			return c, fmt.Errorf("settings for %.80q: %w", s.Match, err)
		}
	}
	if err := sites.Check(c.Sites); err != nil {
		return c, fmt.Errorf("--site: %w", err)
	}
	return c, cmp.Or(c.checkListeners(), c.checkAvailability(), c.checkDiscovery(), c.checkCluster())
}

func (c Config) forActors() actors.Config {
	config := actors.Config{
		MemoryLimitBytes: c.MemoryLimit, Volatile: c.Journal == "memory", TransactionTimeout: c.TransactionTimeout,
		Formats: formats.Properties,
	}
	for _, s := range c.Settings {
		config.Settings = append(config.Settings, ops.CoreSetting(s))
	}
	return config
}

// A Site is another broker that this one's console can manage.
type Site = sites.Site

// A Setting applies to the addresses whose names fit its Match.
type Setting = admin.Setting

// Since 0 means "not given", these stand for a value that is given as nothing.
const (
	// Unlimited lets a [Setting] lift the limit that a less specific one sets.
	Unlimited = admin.Unlimited
	// None turns off a delay, a jitter, a duplicate window or a time-out.
	None = admin.None
)
