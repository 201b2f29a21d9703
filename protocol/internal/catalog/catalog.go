// Package catalog describes the command table in the forms that COMMAND answers with.
package catalog

import (
	"fmt"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
)

// A Catalog holds each command's description ready-made, so that a request which names a
// command a million times needs no further memory for each. It never changes.
type Catalog struct {
	info, docs map[*command.Spec]reply.Value
}

// New describes the table. It fails if a row's Syntax is malformed.
func New() (*Catalog, error) {
	c := &Catalog{info: map[*command.Spec]reply.Value{}, docs: map[*command.Spec]reply.Value{}}
	rows := Rows()
	for i := range rows {
		spec := rows[len(rows)-1-i] // subcommands before the command that includes them
		doc, err := c.document(spec)
		if err != nil {
			return nil, fmt.Errorf("describing %s: %w", spec.Name, err)
		}
		c.info[spec], c.docs[spec] = c.describe(spec), doc
	}
	return c, nil
}

// Rows returns every command, each followed by its subcommands.
func Rows() (rows []*command.Spec) {
	for _, spec := range command.All() {
		rows = append(append(rows, spec), spec.Subcommands...)
	}
	return rows
}

// Info is the reply to COMMAND INFO. A nil Spec gives a null.
func (c *Catalog) Info(specs []*command.Spec) reply.Value {
	items := make([]reply.Value, len(specs))
	for i, spec := range specs {
		items[i] = c.info[spec]
	}
	return reply.Array(items...)
}

// Docs is the reply to COMMAND DOCS. A nil Spec is left out.
func (c *Catalog) Docs(specs []*command.Spec) reply.Value {
	var items []reply.Value
	for _, spec := range specs {
		if spec != nil {
			items = append(items, reply.Bulk(spec.Name), c.docs[spec])
		}
	}
	return reply.Map(items...)
}
