package command

import "slices"

// A Destination describes the options, such as STORE, whose value is a key that the command overwrites.
type Destination struct {
	// From is the position of the command's first option.
	From int
	// Keywords are the names of those options. There are none if the command never stores, and it is
	// only for Redis's flag "movablekeys" that it has a Destination.
	Keywords []string

	// others counts the values of each other option that could be taken for a keyword.
	others map[string]int
}

// appendKeys appends a key for each keyword among args. If a keyword is repeated, the last one counts.
func (d *Destination) appendKeys(keys, args []string) []string {
	for _, keyword := range d.Keywords {
		found := 0
		for i := d.From; i < len(args)-1; i++ {
			word := Keyword(args[i])
			if word == keyword {
				found = i + 1
			}
			if slices.Contains(d.Keywords, word) {
				i++
			}
			i += d.others[word]
		}
		if found != 0 {
			keys = append(keys, args[found])
		}
	}
	return keys
}
