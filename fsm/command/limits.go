package command

// MaxReply bounds the bytes of one reply. A short command can ask for the same long
// value a million times.
const MaxReply = 512 << 20

// Limits bound what a client may send and store.
type Limits struct {
	String  int // bytes in one argument, or in one stored string
	Command int // bytes in all the arguments of one command, transaction or script's writes
	Args    int // arguments of one command
}

// DefaultLimits returns the limits that hold unless a flag says otherwise.
func DefaultLimits() Limits { return Limits{String: 32 << 20, Command: 64 << 20, Args: 1_000_000} }
