package ops

import "github.com/troupemq/troupe/mgmt/admin"

// gravestFirst has every cause.
var gravestFirst = []string{
	admin.CausePaused, admin.CauseBulkChange, admin.CauseDiskLow, admin.CauseBridgePaused, admin.CauseBridgeDown,
	admin.CauseBridgeBlocked, admin.CauseBridgeFilter, admin.CauseDraining, admin.CauseNotClustered, admin.CauseMemberUnreachable,
	admin.CauseLinkDown, admin.CauseLinkBlocked, admin.CauseGroupElsewhere, admin.CauseNoRoomElsewhere, admin.CauseInDoubt,
	admin.CauseNoConsumer, admin.CauseExclusiveConsumer, admin.CauseGroupOwner, admin.CauseSuspect, admin.CauseNotReading,
	admin.CauseWindowFull, admin.CauseNoCredit, admin.CauseNoMatch, admin.CausePreparedTransaction, admin.CauseHeld,
	admin.CauseOpenTransaction, admin.CauseQuota, admin.CauseSiblingQuota, admin.CauseRuleTargetFull, admin.CauseMemoryLimit,
	admin.CauseRateLimit, admin.CauseFilterSearch, admin.CauseWithheld, admin.CauseRedeliveryDelay, admin.CauseScheduled,
	admin.CauseMovedByRule,
}
