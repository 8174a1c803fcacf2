package config

import (
	"fmt"
	"strings"
	"time"

	"github.com/troupemq/troupe/mgmt/sites"
)

// The defaults that other commands share with the broker.
const (
	DefaultAddress = "127.0.0.1:5672"
	DefaultHTTP    = "127.0.0.1:8161"
	DefaultData    = "./troupe-data"
)

type optionKind int

const (
	single optionKind = iota
	list              // a repeatable flag, a variable with commas, a YAML sequence
	toggle            // a flag that needs no value
)

type option struct {
	name    string
	kind    optionKind
	initial string
	help    string // a word in backquotes names the flag's value
	set     func(c *Config, text string) error
	clear   func(c *Config) // for a list, which replaces the one beneath it
}

var options = []option{
	{
		name: "data", initial: DefaultData,
		help: "keep messages in `DIR`, which is created if absent",
		set:  func(c *Config, text string) error { c.Data = text; return checkNotEmpty(text) },
	},
	{
		name: "listen", kind: list, initial: DefaultAddress + ",127.0.0.1:61613",
		help:  "accept clients on `HOST:PORT` or unix:PATH; repeatable; port 0 picks one and logs it; empty leaves only --listen-tls",
		clear: func(c *Config) { c.Listen = nil },
		set:   func(c *Config, text string) error { return addListener(&c.Listen, text) },
	},
	{
		name: "listen-tls", kind: list,
		help:  "accept clients over TLS on `HOST:PORT` or unix:PATH; repeatable",
		clear: func(c *Config) { c.ListenTLS = nil },
		set:   func(c *Config, text string) error { return addListener(&c.ListenTLS, text) },
	},
	{
		name: "tls-cert",
		help: "show the certificate chain in this PEM `FILE`, also on --http; it is read again when it changes",
		set:  func(c *Config, text string) error { c.TLSCert = text; return checkNotEmpty(text) },
	},
	{
		name: "tls-key",
		help: "the certificate's key, in this PEM `FILE`",
		set:  func(c *Config, text string) error { c.TLSKey = text; return checkNotEmpty(text) },
	},
	{
		name: "tls-client-ca",
		help: "require of each client on --listen-tls a certificate from an authority in this PEM `FILE`",
		set:  func(c *Config, text string) error { c.TLSClientCA = text; return checkNotEmpty(text) },
	},
	{
		name: "tls-client-optional", kind: toggle,
		help: "with --tls-client-ca, also let in a client that shows no certificate",
		set:  func(c *Config, text string) (err error) { c.TLSClientOptional, err = parseBool(text); return err },
	},
	{
		name: "allow-origin", kind: list,
		help:  "let web pages from `ORIGIN`, such as https://shop.example, open a WebSocket; repeatable; * is any (default those from loopback)",
		clear: func(c *Config) { c.AllowOrigins = nil },
		set: func(c *Config, text string) error {
			c.AllowOrigins = append(c.AllowOrigins, text)
			return checkNotEmpty(text)
		},
	},
	{
		name: "allow-host", kind: list,
		help:  "answer requests to the API that ask for the host `NAME`; repeatable (IP addresses, localhost, this machine's name and the certificate's always may)",
		clear: func(c *Config) { c.AllowHosts = nil },
		set: func(c *Config, text string) error {
			c.AllowHosts = append(c.AllowHosts, text)
			return checkNotEmpty(text)
		},
	},
	{
		name: "http", initial: DefaultHTTP,
		help: "serve the console, the API and health checks on `HOST:PORT`; empty turns them off",
		set: func(c *Config, text string) error {
			if c.HTTP = text; text == "" {
				return nil
			}
			return checkAddress(text)
		},
	},
	{
		name: "site", kind: list,
		help:  "let the console manage another broker, given as `NAME=URL`, such as eu/lyon=https://lyon.example:8161; repeatable; slashes in names make a tree",
		clear: func(c *Config) { c.Sites = nil },
		set: func(c *Config, text string) error {
			site, err := sites.Parse(text)
			c.Sites = append(c.Sites, site)
			return err
		},
	},
	{
		name: "site-ca",
		help: "trust for sites with https only the authorities in this PEM `FILE` (default the system's)",
		set:  func(c *Config, text string) error { c.SiteCA = text; return checkNotEmpty(text) },
	},
	{
		name: "journal", initial: "auto",
		help: "how the journal is written, by `KIND`: auto, aio, file, memory (nothing survives a stop), or the postgres:// URL of a database",
		set:  func(c *Config, text string) (err error) { c.Journal, err = parseJournal(text); return err },
	},
	{
		name: "standby", kind: toggle,
		help: "wait while another broker has --data or the database, and then take over",
		set:  func(c *Config, text string) (err error) { c.Standby, err = parseBool(text); return err },
	},
	{
		name: "node",
		help: "be the member of --replicas that has this `NAME`",
		set:  func(c *Config, text string) error { c.Node = text; return checkNotEmpty(text) },
	},
	{
		name: "replicas", kind: list,
		help:  "keep the journal on a group of three or five, each as `NAME=HOST:PORT`, with commas and this node included; the ports are for replication only",
		clear: func(c *Config) { c.Replicas = nil },
		set:   func(c *Config, text string) error { return addReplica(&c.Replicas, text) },
	},
	{
		name: "cluster-secret",
		help: "let in only members that know this `SECRET`; required off loopback, and best given as TROUPE_CLUSTER_SECRET",
		set:  func(c *Config, text string) error { c.ClusterSecret = text; return nil },
	},
	{
		name: "advertise",
		help: "tell clients to reach this broker at `HOST:PORT` (default the first listener)",
		set:  func(c *Config, text string) error { c.Advertise = text; return checkAddress(text) },
	},
	{
		name: "replica-listen",
		help: "accept the other members on `HOST:PORT` (default this node's in --replicas)",
		set:  func(c *Config, text string) error { c.ReplicaListen = text; return checkAddress(text) },
	},
	{
		name: "replica-ca",
		help: "require of each member a --tls-cert from an authority in this PEM `FILE` (default any, with --cluster-secret as proof)",
		set:  func(c *Config, text string) error { c.ReplicaCA = text; return checkNotEmpty(text) },
	},
	{
		name: "election-timeout",
		help: "choose another active member after this `DURATION` without one (default 700ms)",
		set: func(c *Config, text string) (err error) {
			if c.ElectionTimeout, err = time.ParseDuration(text); err != nil || c.ElectionTimeout <= 0 {
				return fmt.Errorf("%.40q is not a time above 0; write a number and ms or s, such as 700ms", text)
			}
			return nil
		},
	},
	{
		name: "cluster-listen",
		help: "be a member of a scale-out cluster, and meet the others on `HOST:PORT`, over TCP and UDP; port 0 picks one",
		set:  func(c *Config, text string) error { c.ClusterListen = text; return checkAddress(text) },
	},
	{
		name: "join", kind: list,
		help:  "find the cluster through the member whose --cluster-listen is `HOST:PORT`; repeatable",
		clear: func(c *Config) { c.Join = nil },
		set: func(c *Config, text string) error {
			if text == "" {
				return nil
			}
			c.Join = append(c.Join, text)
			return checkAddress(text)
		},
	},
	{
		name: "cluster-advertise",
		help: "tell the cluster's members to reach this one at `HOST:PORT` (default what --cluster-listen binds, with an address of this machine)",
		set:  func(c *Config, text string) error { c.ClusterAdvertise = text; return checkAddress(text) },
	},
	{
		name: "member-name",
		help: "call this member of the cluster `NAME` (default its address)",
		set:  func(c *Config, text string) error { c.MemberName = text; return checkNotEmpty(text) },
	},
	{
		name: "discovery",
		help: "answer on the local network for the group `NAME`, signed with any --cluster-secret; empty is off",
		set:  func(c *Config, text string) error { c.Discovery = text; return nil },
	},
	{
		name: "discovery-address",
		help: "with --discovery, take questions at this multicast or broadcast `IP:PORT` (default 239.255.56.72:5672)",
		set:  func(c *Config, text string) error { c.DiscoveryAddress = text; return checkAddress(text) },
	},
	{
		name: "memory-limit",
		help: "hold at most `SIZE` of messages in memory, such as 64MiB, and page the rest (default a quarter of the machine's or cgroup's)",
		set:  func(c *Config, text string) (err error) { c.MemoryLimitBytes, err = ParseSize(text); return err },
	},
	{
		name: "min-free-disk",
		help: "hold producers back while less than `SIZE` is free on the data's volume; 0 is none (default 256MiB or 5% of the volume, whichever is less)",
		set:  func(c *Config, text string) (err error) { c.MinFreeDiskBytes, err = parseSizeOrNone(text); return err },
	},
	{
		name: "max-message-size",
		help: "refuse a message larger than `SIZE` (default 100MiB)",
		set:  func(c *Config, text string) (err error) { c.MaxMessageSizeBytes, err = ParseSize(text); return err },
	},
	{
		name: "transaction-timeout", initial: "5m",
		help: "roll back a transaction that is neither decided nor prepared after this `DURATION`, unless it asks for another; 0 is none",
		set: func(c *Config, text string) (err error) {
			c.TransactionTimeout, err = parseTimeOrNone(text)
			return err
		},
	},
	{
		name: "alert-memory",
		help: "notify when messages take this `PERCENT` of --memory-limit; 0 is never (default 90)",
		set:  func(c *Config, text string) (err error) { c.AlertMemory, err = parsePercent(text); return err },
	},
	{
		name: "alert-disk",
		help: "notify when this `PERCENT` of the data's volume is used; 0 is never (default 90)",
		set:  func(c *Config, text string) (err error) { c.AlertDisk, err = parsePercent(text); return err },
	},
	{
		name: "trace-size",
		help: "keep this `SIZE` of history of what became of messages; 0 is none (default a sixteenth of --memory-limit, up to 16MiB)",
		set:  func(c *Config, text string) (err error) { c.TraceSizeBytes, err = parseSizeOrNone(text); return err },
	},
	{
		name: "trace-log",
		help: "write the steps of the messages whose settings have trace_log to this `FILE` (default trace.log in --data)",
		set:  func(c *Config, text string) error { c.TraceLog = text; return checkNotEmpty(text) },
	},
	{
		name: "trace-log-size",
		help: "keep that file and its older half within `SIZE` (default 64MiB)",
		set:  func(c *Config, text string) (err error) { c.TraceLogSizeBytes, err = ParseSize(text); return err },
	},
	{
		name: "allow-anonymous", kind: toggle,
		help: "allow addresses other than loopback, although anyone who reaches them is let in",
		set:  func(c *Config, text string) (err error) { c.AllowAnonymous, err = parseBool(text); return err },
	},
	{
		name: "log-level", initial: "info",
		help: "log from this `LEVEL` up: debug, info, warn or error",
		set: func(c *Config, text string) error {
			level, err := parseChoice(text, "debug", "info", "warn", "error")
			if err != nil {
				return err
			}
			return c.LogLevel.UnmarshalText([]byte(level))
		},
	},
	{
		name: "log-format", initial: "text",
		help: "write the log in this `FORMAT`: text or json",
		set: func(c *Config, text string) (err error) {
			c.LogFormat, err = parseChoice(text, "text", "json")
			return err
		},
	},
}

func (o *option) key() string      { return strings.ReplaceAll(o.name, "-", "_") }
func (o *option) variable() string { return "TROUPE_" + strings.ToUpper(o.key()) }

func (o *option) split(text string) []string {
	if o.kind == list {
		return strings.Split(text, ",")
	}
	return []string{text}
}

// apply replaces the option's value.
func (o *option) apply(c *Config, texts []string) error {
	if o.kind == list {
		o.clear(c)
	}
	return o.add(c, texts)
}

func (o *option) add(c *Config, texts []string) error {
	for _, text := range texts {
		if err := o.set(c, strings.TrimSpace(text)); err != nil {
			return err
		}
	}
	return nil
}
