package troupe

import "testing"

func TestEveryBuildHasAVersion(t *testing.T) {
	for recorded, want := range map[string]string{
		"v1.2.3":                             "v1.2.3",
		"":                                   nextRelease + "-devel",
		"(devel)":                            nextRelease + "-devel",
		"v0.0.0-20261231103637-7ce970b01234": nextRelease + "-devel.20261231103637-7ce970b01234",
	} {
		if got := versionOf(recorded); got != want {
			t.Errorf("%q gives %q, want %q", recorded, got, want)
		}
	}
}
