// Package config gathers the configuration of `troupe serve` from flags,
// TROUPE_* variables and a YAML file. Flag beats variable beats file.
//
// Each option is one row of the table in options.go, from which its flag, its
// variable and its key all come. Start with [AddFlags]. [ReadDocument] reads the
// same file for `troupe apply`, and [Format] writes one.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/sites"
)

// Config is a complete configuration.
type Config struct {
	Data                         string
	Listen, ListenTLS            []string
	TLSCert, TLSKey, TLSClientCA string
	TLSClientOptional            bool
	AllowOrigins, AllowHosts     []string
	Sites                        []sites.Site
	SiteCA                       string
	// HTTP is empty when the HTTP server is off.
	HTTP    string
	Journal string
	Standby bool
	// Replicas has the address of each member by its name. It is nil outside a group.
	Replicas                                                 map[string]string
	Node, ClusterSecret, ReplicaListen, ReplicaCA, Advertise string
	// ClusterListen is empty outside a cluster.
	ClusterListen, ClusterAdvertise, MemberName string
	Join                                        []string
	// Discovery is empty when it is off.
	Discovery, DiscoveryAddress string
	// An ElectionTimeout of 0 leaves the choice to the broker.
	ElectionTimeout time.Duration
	// A size of 0 leaves the choice to the broker.
	MemoryLimitBytes, MaxMessageSizeBytes int64
	// MinFreeDiskBytes is negative for none, and 0 leaves the choice to the broker.
	MinFreeDiskBytes int64
	// TraceSizeBytes is as MinFreeDiskBytes.
	TraceSizeBytes, TraceLogSizeBytes int64
	TraceLog                          string
	// A percentage of 0 leaves the choice to the broker.
	AlertMemory, AlertDisk int
	// TransactionTimeout is above 0, or [None].
	TransactionTimeout time.Duration
	AllowAnonymous     bool
	LogLevel           slog.Level
	// LogFormat is "text" or "json".
	LogFormat string
	Settings  []Setting
	// Definitions is all else that the file has. It is nil only if there is no file.
	Definitions *admin.Document
}

// An Environment looks up a variable, as os.LookupEnv does.
type Environment func(name string) (value string, set bool)

const fileVariable = "TROUPE_CONFIG"

// Flags holds what the command line said.
type Flags struct {
	file      string
	Variables *Variables
	values    []*flagValue // in the order of options
}

// AddFlags adds --config and a flag for each option to set.
// A value that an option does not take fails the parsing of set.
func AddFlags(set *pflag.FlagSet) *Flags {
	flags := &Flags{Variables: AddVariables(set)}
	set.Func("config", "read options and definitions from this YAML `FILE`, and again on SIGHUP", func(path string) error {
		flags.file = path
		return checkNotEmpty(path)
	})
	for i := range options {
		value := &flagValue{option: &options[i]}
		flags.values = append(flags.values, value)
		flag := set.VarPF(value, value.option.name, "", value.option.help)
		if value.option.kind == toggle {
			flag.NoOptDefVal = "true"
		}
	}
	return flags
}

// File is the path of the YAML file, or empty.
func (f *Flags) File(env Environment) string {
	path, _ := env(fileVariable)
	return cmp.Or(f.file, path)
}

// Load lays the file, the variables and the flags over the defaults.
// Each of them is checked whole, also where a later one overrides it.
func (f *Flags) Load(env Environment) (Config, error) {
	config := defaults()
	if path := f.File(env); path != "" {
		if err := config.readFile(path, f.Variables.Over(env)); err != nil {
			return Config{}, err
		}
	}
	for _, flag := range f.values {
		option := flag.option
		if text, set := env(option.variable()); set {
			if err := option.apply(&config, option.split(text)); err != nil {
				return Config{}, fmt.Errorf("%s: %w", option.variable(), err)
			}
		}
		if flag.texts != nil {
			if err := option.apply(&config, flag.texts); err != nil {
				return Config{}, fmt.Errorf("--%s: %w", option.name, err)
			}
		}
	}
	if len(config.Listen)+len(config.ListenTLS) == 0 {
		return Config{}, errors.New("--listen is empty and there is no --listen-tls, so no client could connect")
	}
	return config, nil
}

func defaults() Config {
	var config Config
	for _, option := range options {
		if option.initial == "" {
			continue
		}
		if err := option.apply(&config, option.split(option.initial)); err != nil {
			panic(fmt.Sprintf("config: default of %s: %v", option.name, err))
		}
	}
	return config
}

// flagValue keeps the texts given to a flag, to be applied after the variables.
type flagValue struct {
	option *option
	texts  []string
}

func (v *flagValue) Set(text string) error {
	if v.option.kind != list {
		v.texts = nil
	}
	v.texts = append(v.texts, v.option.split(text)...)
	if v.option.name == "journal" && mayHoldPassword(text) {
		return nil // An error here would quote it. Load checks it.
	}
	return v.option.apply(&Config{}, v.texts)
}

func (v *flagValue) String() string {
	if v.texts == nil {
		return v.option.initial
	}
	return strings.Join(v.texts, ",")
}

func (v *flagValue) Type() string {
	if v.option.kind == toggle {
		return "bool"
	}
	return "string"
}
