package budget

// gaugeStep is the precision of a Gauge. Most changes are smaller, and so take no lock.
const gaugeStep = 4 << 10

// A Gauge is a part of an account that is set to a size, for an owner that does not follow each
// change. Only one goroutine at a time may use it.
type Gauge struct {
	account *Account
	kind    Kind
	bytes   int
}

// Gauge returns a Gauge that stands at 0.
func (a *Account) Gauge(kind Kind) Gauge { return Gauge{account: a, kind: kind} }

// Set counts that many bytes in place of the previous number. See [Account.Add].
func (g *Gauge) Set(bytes int) {
	bytes -= bytes % gaugeStep
	if bytes != g.bytes {
		g.account.Add(g.kind, bytes-g.bytes)
		g.bytes = bytes
	}
}

// Bytes returns what the gauge counts.
func (g *Gauge) Bytes() int { return g.bytes }
