package compare

import (
	"context"
	"errors"
	"maps"

	"github.com/tenuredb/tenure/internal/importer"
	"github.com/tenuredb/tenure/internal/notify"
)

// compareLibraries compares the libraries of functions. If they disagree, it looks again as it would at a key.
func (c *comparison) compareLibraries(ctx context.Context, targetData *importer.Dataset) error {
	var source, target importer.Libraries
	for look := range leastLooks {
		var err error
		source, err = c.plan.Source.Libraries(ctx)
		if err == nil && look > 0 {
			_, err = c.suspects.link.catchUp(ctx)
		}
		if err == nil {
			target, err = targetData.Libraries(ctx)
		}
		switch {
		case errors.Is(err, importer.ErrLibrariesUnlisted):
			c.report.librariesUnchecked(err)
			return nil
		case err != nil || maps.Equal(source, target):
			return err
		}
		if !notify.Sleep(ctx, c.suspects.patience/pauses) {
			return ctx.Err()
		}
	}
	for _, name := range source.Names() {
		if code, ok := target[name]; !ok {
			c.report.libraryDiffers(name, "only the source has it")
		} else if code != source[name] {
			c.report.libraryDiffers(name, "its code differs")
		}
	}
	for _, name := range target.Without(source).Names() {
		c.report.libraryDiffers(name, "only the target has it")
	}
	return nil
}
