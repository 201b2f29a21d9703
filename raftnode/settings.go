package raftnode

import (
	"maps"
	"slices"
	"strings"
)

// A SettingDifference is a setting that the members should share, and do not.
type SettingDifference struct {
	Setting string `json:"setting"`
	// Values has each member's, by its name.
	Values map[string]string `json:"values"`
}

func (d SettingDifference) String() string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(d.Values)) {
		parts = append(parts, d.Values[name]+" on "+name)
	}
	return "--" + d.Setting + " is " + strings.Join(parts, ", ")
}

// settingDifferences compares this node's settings with those of the members that answer. It leaves out a
// member whose release does not report a setting.
func settingDifferences(own map[string]string, members []MemberStatus) (differences []SettingDifference) {
	for _, setting := range slices.Sorted(maps.Keys(own)) {
		values, differ := map[string]string{}, false
		for _, m := range members {
			if value, reported := m.Settings[setting]; reported && m.Reachable {
				values[m.Name] = value
				differ = differ || value != own[setting]
			}
		}
		if differ {
			differences = append(differences, SettingDifference{setting, values})
		}
	}
	return differences
}
