package compare

import (
	"cmp"
	"fmt"
	"time"

	"github.com/tenuredb/tenure/internal/importer"
)

// longestElementName is how many bytes of a field's or a member's name are shown.
const longestElementName = 100

var typeNames = map[string]string{"zset": "sorted set", "once": "ONCE record"}

// streamParts say how each part of a stream differs.
var streamParts = map[importer.Part]struct {
	text    string
	counted bool // the number of its elements is worth showing
}{
	importer.Entries:       {"its entries differ", true},
	importer.LastID:        {"its last ID differs", false},
	importer.Counters:      {"its entries-added or max-deleted-entry-id differs", false},
	importer.Settings:      {"its XCFGSET settings differ", false},
	importer.Groups:        {"its groups, or their last delivered IDs, differ", true},
	importer.GroupCounters: {"the entries-read of its groups differ", false},
	importer.Consumers:     {"its consumers differ", true},
	importer.Pending:       {"its pending entries, or their owners, differ", true},
	importer.Deliveries:    {"the delivery counts of its pending entries differ", false},
}

// describe says how the sides differed at the latest look. It shows no value but a score.
func (s *suspect) describe() string {
	source, target := s.source.latest, s.target.latest
	if s.aspect == oneElement {
		return s.describeElement(source, target)
	}
	counts := onEachSide(source.count, target.count)
	switch {
	case target.kind == absent:
		return fmt.Sprintf("only the source has it (%s)", typeName(source.kind))
	case source.kind == absent:
		return fmt.Sprintf("only the target has it (%s)", typeName(target.kind))
	case source.kind != target.kind:
		return "its type differs: " + onEachSide(typeName(source.kind), typeName(target.kind))
	case source.blurred || target.blurred:
		return "it keeps changing on only one side"
	case s.aspect == keyDeadline:
		return "its deadline differs: " + onEachSide(formatDeadline(source.deadline), formatDeadline(target.deadline))
	case source.kind == "string":
		return fmt.Sprintf("its value differs (bytes: %s)", counts)
	case s.aspect == contents:
		return fmt.Sprintf("its elements differ (%s)", counts)
	}
	part := streamParts[importer.Part(s.aspect)]
	if part.counted {
		return fmt.Sprintf("%s (%s)", part.text, counts)
	}
	return part.text
}

func (s *suspect) describeElement(source, target sight) string {
	name := fmt.Sprintf("member %.*q", longestElementName, s.element)
	if s.kind == "hash" {
		name = fmt.Sprintf("field %.*q", longestElementName, s.element)
	}
	switch {
	case target.kind == absent:
		return "only the source has its " + name
	case source.kind == absent:
		return "only the target has its " + name
	case source.digest == target.digest:
		return fmt.Sprintf("the deadline of its %s differs: %s", name, onEachSide(formatDeadline(source.deadline), formatDeadline(target.deadline)))
	case s.kind == "zset":
		return fmt.Sprintf("the score of its %s differs: %s", name, onEachSide(source.score, target.score))
	}
	return fmt.Sprintf("the value of its %s differs (bytes: %s)", name, onEachSide(source.count, target.count))
}

func onEachSide[T string | int](source, target T) string {
	return fmt.Sprintf("%v on the source, %v on the target", source, target)
}

func typeName(kind string) string { return cmp.Or(typeNames[kind], kind) }

func formatDeadline(ms int64) string {
	if ms == 0 {
		return "none"
	}
	return time.UnixMilli(ms).UTC().Format("2006-01-02T15:04:05.000Z")
}
