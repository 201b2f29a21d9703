package protocol

import (
	"context"
	"fmt"
	"log/slog"
	"strconv"
	"strings"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/session"
)

const (
	// maxAuditedText bounds a name, an argument or a reply in the audit log, before it is quoted.
	maxAuditedText = 256
	// maxAuditedCommand is the length at which a line leaves out the remaining arguments.
	maxAuditedCommand = 4 << 10

	redacted          = "(redacted)"
	withinTransaction = "transaction"
)

// An auditedNode reports the flushes of which a connection cannot know.
type auditedNode interface {
	Identify(*session.Session) uint64
	SetAuditor(session.Auditor)
}

// An act is an audited call, and who made it.
type act struct {
	origin
	user   string
	db     int
	call   command.Call
	within string // what the call was part of, if anything
}

// An outcome is what became of an act.
type outcome string

const (
	outcomeDone      outcome = "done"
	outcomeFailed    outcome = "failed"
	outcomeUncertain outcome = "uncertain"
)

func outcomeOf(value reply.Value) outcome {
	switch {
	case !value.IsError():
		return outcomeDone
	case value.Code() == reply.Uncertain:
		return outcomeUncertain
	}
	return outcomeFailed
}

// An auditLog writes a line for each act of a server's clients. It is safe for concurrent use.
type auditLog struct {
	logger     *slog.Logger
	parameters func() map[string]parameter // the node's own
	sessions   origins
}

func newAuditLog(s *Server) *auditLog {
	l := &auditLog{logger: s.cfg.Audit.With("audit", "command"), parameters: s.parameters}
	if !s.cfg.sharesNode() {
		s.node.SetAuditor(l)
	}
	return l
}

func (l *auditLog) write(a act, how outcome, value reply.Value) {
	text, hidden := l.spell(a.call)
	attrs := []slog.Attr{
		slog.String("user", printable(a.user)), slog.String("client", a.addr), slog.String("client_name", a.name),
		slog.Int("db", a.db), slog.String("command", text),
	}
	if a.within != "" {
		attrs = append(attrs, slog.String("within", a.within))
	}
	attrs = append(attrs, slog.String("outcome", string(how)))
	switch {
	case value.IsError() && auditRules[a.call.Spec.Row].terseErrors:
		cause, _, _ := strings.Cut(value.Text, ":")
		attrs = append(attrs, slog.String("error", shorten(cause)))
	case value.IsError() && hidden:
		attrs = append(attrs, slog.String("error", shorten(withoutQuotation(value.Text))))
	case value.IsError():
		attrs = append(attrs, slog.String("error", shorten(value.Text)))
	case value.Kind == reply.KindInt:
		attrs = append(attrs, slog.String("reply", strconv.FormatInt(value.Int, 10)))
	case value.Kind == reply.KindBulk: // the name of a library, or of the new leader
		attrs = append(attrs, slog.String("reply", printable(value.Text)))
	}
	l.logger.LogAttrs(context.Background(), slog.LevelInfo, "a client ran a command", attrs...)
}

// Flushed implements [session.Auditor].
func (l *auditLog) Flushed(flushes events.Flushes) {
	for _, f := range flushes.Listed {
		call := command.Call{Spec: command.Lookup(f.Args[0]), Args: f.Args}
		l.write(act{origin: l.sessions.find(f.By), user: f.User, db: f.DB, call: call, within: string(f.Within)}, outcomeDone, reply.OK())
	}
	if flushes.Omitted > 0 {
		l.logger.Info("one log entry had more flushes than are listed", "omitted", flushes.Omitted)
	}
}

// spell returns a call as the log shows it, and reports whether any of it is redacted. What stands in
// parentheses, outside quotes, is not from the client.
func (l *auditLog) spell(call command.Call) (text string, hidden bool) {
	var words []string
	for g := range call.Guard.All() {
		words = append(words, strings.ToUpper(g.Spec.Name), printable(g.Args[1]), printable(g.Args[2]))
	}
	name := strings.Split(strings.ToUpper(call.Spec.Name), "|")
	words = append(words, name...)

	args, size := call.Args[len(name):], 0
	isSecret := auditRules[call.Spec.Row].secret
	for i, arg := range args {
		if size >= maxAuditedCommand {
			// The error could quote a secret among them.
			return fmt.Sprintf("%s (%d more arguments)", strings.Join(words, " "), len(args)-i), isSecret != nil
		}
		word := printable(arg)
		if isSecret != nil {
			if stand := isSecret(l, args, i); stand != "" {
				word, hidden = stand, true
			}
		}
		words, size = append(words, word), size+len(word)+1
	}
	return strings.Join(words, " "), hidden
}

// printable returns a client's text as one word of ASCII: quoted unless it is plain, and bounded.
func printable(s string) string {
	switch {
	case len(s) > maxAuditedText:
		return fmt.Sprintf("%+q(%d more bytes)", s[:maxAuditedText], len(s)-maxAuditedText)
	case s == "" || strings.ContainsFunc(s, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`"\()`, r) }):
		return strconv.QuoteToASCII(s)
	}
	return s
}

func shorten(s string) string { return s[:min(len(s), maxAuditedText)] }

// withoutQuotation redacts what an error quotes of its command.
func withoutQuotation(text string) string {
	first, last := strings.IndexByte(text, '\''), strings.LastIndexByte(text, '\'')
	if first == last {
		return text
	}
	return text[:first] + redacted + text[last+1:]
}
