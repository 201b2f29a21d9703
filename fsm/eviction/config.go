package eviction

import (
	"math"
	"slices"
	"strconv"

	"github.com/tenuredb/tenure/fsm/internal/wire"
	"github.com/tenuredb/tenure/fsm/number"
)

// A Parameter is one of the [Settings], as CONFIG names it. The numbers are part of the snapshot format.
type Parameter uint8

type parameterRow struct {
	name        string
	least, most int64
}

const (
	maxMemory Parameter = iota
	policy
	samples
	logFactor
	decayTime
)

var parameters = [...]parameterRow{
	maxMemory: {"maxmemory", 0, math.MaxInt64},
	policy:    {"maxmemory-policy", 0, int64(LastPolicy)},
	samples:   {"maxmemory-samples", 1, 64},
	logFactor: {"lfu-log-factor", 0, math.MaxInt32},
	decayTime: {"lfu-decay-time", 0, math.MaxInt32},
}

// FindParameter finds a parameter by its name, in any letter case.
func FindParameter(name string) (Parameter, bool) {
	i := slices.IndexFunc(parameters[:], func(row parameterRow) bool { return isName(name, row.name) })
	return Parameter(i), i >= 0
}

// Texts returns the value of each parameter by its name, as CONFIG GET gives it.
func (s Settings) Texts() map[string]string {
	texts := map[string]string{}
	for p, value := range s.values() {
		texts[parameters[p].name] = strconv.FormatInt(value, 10)
	}
	texts[parameters[policy].name] = s.Policy.String()
	return texts
}

type values [len(parameters)]int64

func (s *Settings) values() values {
	return values{maxMemory: s.MaxMemory, policy: int64(s.Policy), samples: s.Samples, logFactor: s.LogFactor, decayTime: s.DecayMinutes}
}

func (v values) settings() Settings {
	return Settings{v[maxMemory], Policy(v[policy]), v[samples], v[logFactor], v[decayTime]}
}

// A Config is the cluster's settings, and where they come from. A value that CONFIG SET has stored counts
// before the leader's flag, and that before the default.
type Config struct {
	Settings // that are in force; only the methods may change them
	flags    Flags
	stored   values
	isStored [len(parameters)]bool
}

// NewConfig returns that of a new cluster.
func NewConfig() Config { return Config{Settings: Defaults()} }

// Flags returns those of the latest leader.
func (c *Config) Flags() Flags { return c.flags }

// SetFlags records the flags of the leader.
func (c *Config) SetFlags(f Flags) {
	if f != c.flags {
		c.flags = f
		c.resolve()
	}
}

func (c *Config) resolve() {
	s := Defaults()
	s.MaxMemory, s.Policy = c.flags.MaxMemory, c.flags.Policy
	v := s.values()
	for p := range v {
		if c.isStored[p] {
			v[p] = c.stored[p]
		}
	}
	c.Settings = v.settings()
}

// Set stores a value, as CONFIG SET takes it. The text "default" removes the stored value. An error ends the reply
// to that command.
func (c *Config) Set(p Parameter, text string) error {
	value, isStored := int64(0), !isName(text, "default")
	if isStored {
		var err error
		value, err = p.parse(text)
		if err != nil {
			return err
		}
	}
	c.stored[p], c.isStored[p] = value, isStored
	c.resolve()
	return nil
}

func (p Parameter) parse(text string) (int64, error) {
	switch p {
	case maxMemory:
		return number.ParseBytes(text)
	case policy:
		var named Policy
		err := named.UnmarshalText([]byte(text))
		return int64(named), err
	default:
		return number.ParseSetting(text, parameters[p].least, parameters[p].most)
	}
}

// Append encodes the configuration, for a snapshot.
func (c *Config) Append(b []byte) []byte {
	b = wire.AppendUint(wire.AppendUint(b, uint64(c.flags.MaxMemory)), uint64(c.flags.Policy))
	for p, value := range c.stored {
		b = wire.AppendBool(b, c.isStored[p])
		if c.isStored[p] {
			b = wire.AppendUint(b, uint64(value))
		}
	}
	return b
}

// ReadConfig decodes what Append wrote. It reports errors through r.
func ReadConfig(r *wire.Reader) (c Config) {
	c.flags = Flags{int64(r.Size(math.MaxInt)), Policy(r.Size(int(LastPolicy)))}
	for p, row := range parameters {
		c.isStored[p] = r.Bool()
		if c.isStored[p] {
			c.stored[p] = max(int64(r.Size(int(row.most))), row.least)
		}
	}
	c.resolve()
	return c
}
