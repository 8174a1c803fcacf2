package config

import (
	"maps"
	"slices"
)

// NeedRestart returns the keys of the options that differ in next, and that a running broker cannot change.
func (c Config) NeedRestart(next Config) (keys []string) {
	same := map[string]bool{
		"data": c.Data == next.Data, "listen": slices.Equal(c.Listen, next.Listen), "listen_tls": slices.Equal(c.ListenTLS, next.ListenTLS),
		"tls_cert": c.TLSCert == next.TLSCert, "tls_key": c.TLSKey == next.TLSKey, "tls_client_ca": c.TLSClientCA == next.TLSClientCA,
		"tls_client_optional": c.TLSClientOptional == next.TLSClientOptional, "allow_origin": slices.Equal(c.AllowOrigins, next.AllowOrigins),
		"http": c.HTTP == next.HTTP, "journal": c.Journal == next.Journal, "memory_limit": c.MemoryLimitBytes == next.MemoryLimitBytes,
		"min_free_disk": c.MinFreeDiskBytes == next.MinFreeDiskBytes, "max_message_size": c.MaxMessageSizeBytes == next.MaxMessageSizeBytes,
		"transaction_timeout": c.TransactionTimeout == next.TransactionTimeout, "allow_anonymous": c.AllowAnonymous == next.AllowAnonymous,
		"trace_size": c.TraceSizeBytes == next.TraceSizeBytes, "trace_log": c.TraceLog == next.TraceLog, "trace_log_size": c.TraceLogSizeBytes == next.TraceLogSizeBytes,
		"standby": c.Standby == next.Standby, "node": c.Node == next.Node, "replicas": maps.Equal(c.Replicas, next.Replicas),
		"cluster_secret": c.ClusterSecret == next.ClusterSecret, "advertise": c.Advertise == next.Advertise, "replica_ca": c.ReplicaCA == next.ReplicaCA,
		"replica_listen": c.ReplicaListen == next.ReplicaListen, "election_timeout": c.ElectionTimeout == next.ElectionTimeout,
		"cluster_listen": c.ClusterListen == next.ClusterListen, "join": slices.Equal(c.Join, next.Join),
		"cluster_advertise": c.ClusterAdvertise == next.ClusterAdvertise, "member_name": c.MemberName == next.MemberName,
		"discovery": c.Discovery == next.Discovery, "discovery_address": c.DiscoveryAddress == next.DiscoveryAddress,
		"alert_memory": c.AlertMemory == next.AlertMemory, "alert_disk": c.AlertDisk == next.AlertDisk,
		"allow_host": slices.Equal(c.AllowHosts, next.AllowHosts), "log_level": true, "site": true, "site_ca": true, "log_format": c.LogFormat == next.LogFormat,
	}
	for _, option := range options {
		if !same[option.key()] {
			keys = append(keys, option.key())
		}
	}
	return keys
}
