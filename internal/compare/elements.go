package compare

import (
	"context"

	"github.com/tenuredb/tenure/internal/importer"
)

// compareElements makes a suspect of each element in which the named hashes, sets and sorted sets disagree. So
// a field that keeps changing does not hide another that differs, and a large key is not read again at each look.
func (c *comparison) compareElements(ctx context.Context, db int, names []string) error {
	both := c.sides[db]
	err := c.lookUpElements(ctx, db, names, both.source, both.target, c.rules.agree)
	if err != nil {
		return err
	}
	return c.lookUpElements(ctx, db, names, both.target, both.source, func(target, source sight) bool {
		return source.kind != absent || c.rules.agree(source, target) // those that the source has are done
	})
}

// lookUpElements reads the keys on one side, and looks their elements up on the other.
func (c *comparison) lookUpElements(ctx context.Context, db int, names []string, own, other *importer.Database, agree func(own, other sight) bool) error {
	keys, err := own.Probe(ctx, names)
	if err != nil {
		return err
	}
	err = own.Read(ctx, keys, func(places []int) error {
		questions, pages := c.ask(db, keys, places)
		answers, err := other.LookUp(ctx, questions)
		if err != nil {
			return err
		}
		var suspects []*suspect
		for i, q := range questions {
			for _, e := range pages[i] {
				here, there := c.rules.sightOf(q.Type, e), c.rules.elementSight(q.Type, answers[i], e.Name)
				if !agree(here, there) {
					suspects = append(suspects, &suspect{
						key: keyID{db, q.Key}, aspect: oneElement, kind: q.Type, element: e.Name, valueSize: max(here.count, there.count),
					})
				}
			}
		}
		return c.suspects.add(ctx, suspects)
	})
	if err != nil {
		return err
	}
	var replaced []*suspect
	for _, k := range keys {
		if k.State() != importer.Present || !k.HasNamedElements() {
			replaced = append(replaced, &suspect{key: keyID{db, k.Name()}, aspect: contents})
		}
	}
	return c.suspects.add(ctx, replaced)
}

// ask returns a question for each of the new pages, and those pages. It stops the reading of a key
// that has changed its type, or of which enough differences have been reported.
func (c *comparison) ask(db int, keys []importer.Key, places []int) (questions []importer.Question, pages [][]importer.Element) {
	for _, place := range places {
		k := keys[place]
		if !k.HasNamedElements() || c.report.hasEnough(keyID{db, k.Name()}) {
			k.Stop()
			continue
		}
		page := k.Page()
		q := importer.Question{Key: k.Name(), Type: k.Type()}
		for _, e := range page {
			q.Names = append(q.Names, e.Name)
		}
		if len(page) > 0 {
			questions, pages = append(questions, q), append(pages, page)
		}
	}
	return questions, pages
}
