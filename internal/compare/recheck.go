package compare

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/tenuredb/tenure/internal/importer"
	"github.com/tenuredb/tenure/internal/notify"
)

const (
	// maxSuspects and maxSuspectBytes bound the suspects that wait to be decided.
	maxSuspects     = 20_000
	maxSuspectBytes = 16 << 20
	// batchSuspects and batchBytes bound those that are read together.
	batchSuspects = 1000
	batchBytes    = 1 << 20
	// pauses is how many pauses between looks fit in Options.Recheck.
	pauses = 20
)

// A rechecker collects suspects, and looks at them again until each is decided.
type rechecker struct {
	rules    *rules
	sides    map[int]sides
	link     *link
	report   *report
	patience time.Duration

	mu      sync.Mutex // held while suspects are being decided, so that the scan waits
	waiting []*suspect
	bytes   int
}

// add takes suspects. If that makes too many, it decides them all before it returns.
func (r *rechecker) add(ctx context.Context, suspects []*suspect) error {
	if len(suspects) == 0 {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range suspects {
		r.waiting = append(r.waiting, s)
		r.bytes += len(s.key.name) + len(s.element)
	}
	if len(r.waiting) < maxSuspects && r.bytes < maxSuspectBytes {
		return nil
	}
	return r.decideAll(ctx)
}

// decideAll reports each waiting suspect that does not turn out to be equal. Only one goroutine may call it at a time.
func (r *rechecker) decideAll(ctx context.Context) error {
	open := slices.DeleteFunc(r.waiting, func(s *suspect) bool { return r.report.hasEnough(s.key) })
	r.waiting, r.bytes = nil, 0
	for len(open) > 0 {
		disagreeing, err := r.lookAgain(ctx, open)
		if err != nil {
			return err
		}
		open = nil
		for _, s := range disagreeing {
			switch {
			case s.looks < leastLooks || time.Since(s.since) < r.patience:
				open = append(open, s)
			case s.differs() && r.rules.excuses(s):
				r.report.unreplicated(s.key, s.describe())
			case s.differs():
				if err := r.report.differs(s.key, s.describe()); err != nil {
					return err
				}
			default:
				r.report.changing(s.key)
			}
		}
		if len(open) > 0 {
			if !notify.Sleep(ctx, r.patience/pauses) {
				return ctx.Err()
			}
		}
	}
	return nil
}

// A look is what one side showed of a suspect. It has a summary unless the suspect is an element.
type look struct {
	sight
	summary *summary
}

// lookAgain looks once at each suspect, and returns those on which the sides still disagree. When they come
// to agree on a key's type, the key's other aspects can be compared at last, and may become suspects.
func (r *rechecker) lookAgain(ctx context.Context, suspects []*suspect) (disagreeing []*suspect, _ error) {
	source, err := r.lookAtSide(ctx, suspects, func(s sides) *importer.Database { return s.source })
	if err != nil {
		return nil, err
	}
	inStep, err := r.link.catchUp(ctx)
	if err != nil {
		return nil, err
	}
	target, err := r.lookAtSide(ctx, suspects, func(s sides) *importer.Database { return s.target })
	if err != nil {
		return nil, err
	}
	for i, s := range suspects {
		if s.looks == 0 {
			s.since = time.Now()
		}
		switch {
		case !r.rules.agree(source[i].sight, target[i].sight):
			s.note(r.rules, source[i].sight, target[i].sight, inStep)
			disagreeing = append(disagreeing, s)
		case s.aspect == keyType && source[i].kind == target[i].kind:
			for _, a := range r.rules.disagreements(source[i].summary, target[i].summary) {
				disagreeing = append(disagreeing, &suspect{key: s.key, aspect: a})
			}
		}
	}
	return disagreeing, nil
}

func (r *rechecker) lookAtSide(ctx context.Context, suspects []*suspect, choose func(sides) *importer.Database) ([]look, error) {
	looks := make([]look, 0, len(suspects))
	for len(suspects) > 0 {
		batch := suspects[:batchLength(suspects)]
		suspects = suspects[len(batch):]
		read := r.lookAtKeys
		if batch[0].aspect == oneElement {
			read = r.lookAtElements
		}
		more, err := read(ctx, choose(r.sides[batch[0].key.db]), batch)
		if err != nil {
			return nil, err
		}
		looks = append(looks, more...)
	}
	return looks, nil
}

// batchLength returns how many of the first suspects can be read together: they are in one database, and
// either all or none are elements.
func batchLength(suspects []*suspect) int {
	first := suspects[0]
	n, bytes := 1, first.size()
	for ; n < min(len(suspects), batchSuspects); n++ {
		s := suspects[n]
		bytes += s.size()
		if bytes > batchBytes || s.key.db != first.key.db || (s.aspect == oneElement) != (first.aspect == oneElement) {
			break
		}
	}
	return n
}

// lookAtKeys reads each key once, however many of its aspects are suspect.
func (r *rechecker) lookAtKeys(ctx context.Context, d *importer.Database, suspects []*suspect) ([]look, error) {
	var names []string
	var whole []bool
	places := map[string]int{}
	for _, s := range suspects {
		if _, ok := places[s.key.name]; !ok {
			places[s.key.name] = len(names)
			names, whole = append(names, s.key.name), append(whole, false)
		}
		if s.aspect != keyDeadline {
			whole[places[s.key.name]] = true
		}
	}
	summaries, err := r.rules.summarize(ctx, d, names, func(place int) bool { return whole[place] })
	if err != nil {
		return nil, err
	}
	looks := make([]look, len(suspects))
	for i, s := range suspects {
		summary := &summaries[places[s.key.name]]
		looks[i] = look{summary.sight(s.aspect), summary}
	}
	return looks, nil
}

func (r *rechecker) lookAtElements(ctx context.Context, d *importer.Database, suspects []*suspect) ([]look, error) {
	var questions []importer.Question
	places := make([]int, len(suspects))
	for i, s := range suspects {
		if i == 0 || s.key != suspects[i-1].key || s.kind != suspects[i-1].kind {
			questions = append(questions, importer.Question{Key: s.key.name, Type: s.kind})
		}
		places[i] = len(questions) - 1
		questions[places[i]].Names = append(questions[places[i]].Names, s.element)
	}
	answers, err := d.LookUp(ctx, questions)
	if err != nil {
		return nil, err
	}
	looks := make([]look, len(suspects))
	for i, s := range suspects {
		looks[i].sight = r.rules.elementSight(s.kind, answers[places[i]], s.element)
	}
	return looks, nil
}
