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

// settingDifferences compares the members that answer. It leaves out those of a release that
// does not report a setting.
func (n *Node) settingDifferences(members roll) (differences []SettingDifference) {
	for _, setting := range slices.Sorted(maps.Keys(n.cfg.SharedSettings)) {
		values, differ := map[string]string{}, false
		for _, m := range members {
			h := n.healthOf(m.ID)
			if value, reported := h.report.Settings[setting]; reported && h.reachable {
				values[m.ID.Name()] = value
				differ = differ || value != n.cfg.SharedSettings[setting]
			}
		}
		if differ {
			differences = append(differences, SettingDifference{setting, values})
		}
	}
	return differences
}
