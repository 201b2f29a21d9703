package importer

import (
	"context"
	"errors"
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/internal/rediserr"
)

// A library is a library of functions on the source.
type library struct{ name, code string }

// A RefusedLibrary is a library of functions that the target would not load.
type RefusedLibrary struct{ Name, Reason string }

// examineLibraries reads the source's libraries. It warns if the source has the command, but refuses it.
func (p *Plan) examineLibraries(ctx context.Context, client *redis.Client) error {
	reply, err := client.Do(ctx, "FUNCTION", "LIST", "WITHCODE").Result()
	switch rediserr.KindOf(err) {
	case rediserr.None:
	case rediserr.UnknownCommand: // it is older than Redis 7
		return nil
	case rediserr.NoReply:
		return fmt.Errorf("asking for its libraries of functions: %w", err)
	default:
		p.Warnings = append(p.Warnings, fmt.Sprintf("no library of functions will be copied, because the source refuses FUNCTION LIST: %v", err))
		return nil
	}
	var d decoder
	for _, item := range d.list(reply) {
		described := d.record(item)
		p.libraries = append(p.libraries, library{d.text(described["library_name"]), d.text(described["library_code"])})
	}
	if d.failed {
		return errors.New("its reply to FUNCTION LIST is not understood")
	}
	return nil
}

// CopyLibraries loads the libraries that the source had when it was examined. Each replaces the target's
// library of that name. It goes on after a library that the target refuses. The results are valid even if
// it returns an error.
func (p *Plan) CopyLibraries(ctx context.Context) (copied int, refused []RefusedLibrary, _ error) {
	client := connect(ctx, p.to, 0)
	defer client.Close()
	for _, l := range p.libraries {
		err := client.FunctionLoadReplace(ctx, l.code).Err()
		switch rediserr.KindOf(err) {
		case rediserr.None:
			copied++
		case rediserr.NoReply, rediserr.Uncertain:
			return copied, refused, targetError(fmt.Errorf("loading the library %s: %w", l.name, err))
		default:
			refused = append(refused, RefusedLibrary{l.name, err.Error()})
		}
	}
	return copied, refused, nil
}
