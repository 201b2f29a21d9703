package command

import "github.com/tenuredb/tenure/fsm/versions"

const (
	geoUnitSyntax   = "<M | KM | FT | MI>"
	geoOrderSyntax  = " [ASC | DESC] [COUNT count [ANY]]"
	geoDetailSyntax = " [WITHCOORD] [WITHDIST] [WITHHASH]"
	geoRadiusSyntax = " radius " + geoUnitSyntax + geoOrderSyntax + geoDetailSyntax
	geoStoreSyntax  = " [STORE key | STOREDIST key]"
	geoSearchSyntax = " <FROMMEMBER member | FROMLONLAT longitude latitude> <BYRADIUS radius | BYBOX width height> " + geoUnitSyntax + geoOrderSyntax
)

// geoRadiusKeys are those of a command whose options begin at a position.
func geoRadiusKeys(options int) Keys {
	return Keys{First: 1, Last: 1, Step: 1, Destination: &Destination{From: options, Keywords: []string{"STORE", "STOREDIST"}}}
}

// The commands on points work on sorted sets, whose scores stand for the points; see package geo.
var geoCommands = []Spec{
	{
		Name: "geoadd", Arity: -5, Flags: Write | DenyOOM, Keys: oneKey, needs: writeOnly, Group: GroupGeo, Since: versions.Caching,
		cost: byArgs, run: geoadd, Example: "GEOADD Z ( 13.4 52.5 M )",
		Syntax:  "key [NX | XX] [CH] longitude latitude member [longitude latitude member ...]",
		Summary: "Gives members of a sorted set the scores that stand for points, and counts the new ones.",
	},
	{
		Name: "geopos", Arity: -2, Flags: ReadOnly, Keys: oneKey, Group: GroupGeo, Since: versions.Caching,
		cost: byArgs, run: onSortedSet(geopos), Example: "GEOPOS Z ( M )",
		Syntax: "key [member [member ...]]", Summary: "Tells the longitude and the latitude of each member.",
	},
	{
		Name: "geohash", Arity: -2, Flags: ReadOnly, Keys: oneKey, Group: GroupGeo, Since: versions.Caching,
		cost: byArgs, run: onSortedSet(geohash), Example: "GEOHASH Z ( M )",
		Syntax: "key [member [member ...]]", Summary: "Tells the standard geohash of each member.",
	},
	{
		Name: "geodist", Arity: -4, Flags: ReadOnly, Keys: oneKey, Group: GroupGeo, Since: versions.Caching,
		cost: byArgs, run: geodist, Example: "GEODIST Z M M",
		Syntax: "key member1 member2 [M | KM | FT | MI]", Summary: "Tells the distance between two members.",
	},
	{
		Name: "geosearch", Arity: -7, Flags: ReadOnly, Keys: oneKey, Group: GroupGeo, Since: versions.Caching,
		cost: byGeoSearch, run: geosearch, Example: "GEOSEARCH Z FROMMEMBER M BYBOX 900 900 KM DESC WITHCOORD WITHDIST WITHHASH",
		Syntax: "key" + geoSearchSyntax + geoDetailSyntax, Summary: "Lists the members within a circle or a box.",
	},
	{
		Name: "geosearchstore", Arity: -8, Flags: Write | DenyOOM, Keys: twoKeys, needs: stores, Group: GroupGeo, Since: versions.Caching,
		cost: byGeoStoring, run: geosearchstore, Example: "GEOSEARCHSTORE D Z FROMMEMBER M BYRADIUS 900 KM ASC STOREDIST",
		Syntax:  "destination source" + geoSearchSyntax + " [STOREDIST]",
		Summary: "Replaces a key with what GEOSEARCH finds, and clears its deadline.",
	},
	{
		Name: "georadius", Arity: -6, Flags: Write | DenyOOM, Keys: geoRadiusKeys(6), needs: copies, Group: GroupGeo, Since: versions.Caching,
		cost: byGeoStoring, run: georadius, Example: "GEORADIUS Z -180 -85 900 KM STORE D",
		Syntax: "key longitude latitude" + geoRadiusSyntax + geoStoreSyntax, Summary: "Lists or stores the members within a distance of a point.",
	},
	{
		Name: "georadius_ro", Arity: -6, Flags: ReadOnly, Keys: oneKey, Group: GroupGeo, Since: versions.Caching,
		cost: byGeoSearch, run: georadius, Example: "GEORADIUS_RO Z -180 -85 900 KM COUNT 1",
		Syntax: "key longitude latitude" + geoRadiusSyntax, Summary: "Does what GEORADIUS does without STORE. It is a read, so only one node does the work.",
	},
	{
		Name: "georadiusbymember", Arity: -5, Flags: Write | DenyOOM, Keys: geoRadiusKeys(5), needs: copies, Group: GroupGeo, Since: versions.Caching,
		cost: byGeoStoring, run: georadiusbymember, Example: "GEORADIUSBYMEMBER Z M 900 KM ASC WITHCOORD WITHDIST WITHHASH",
		Syntax: "key member" + geoRadiusSyntax + geoStoreSyntax, Summary: "Lists or stores the members within a distance of one of them.",
	},
	{
		Name: "georadiusbymember_ro", Arity: -5, Flags: ReadOnly, Keys: oneKey, Group: GroupGeo, Since: versions.Caching,
		cost: byGeoSearch, run: georadiusbymember, Example: "GEORADIUSBYMEMBER_RO Z M 0 KM",
		Syntax: "key member" + geoRadiusSyntax, Summary: "Does what GEORADIUSBYMEMBER does without STORE. It is a read, so only one node does the work.",
	},
}
