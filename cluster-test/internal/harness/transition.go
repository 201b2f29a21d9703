package harness

// Patience is Timeout.
const Patience = Timeout
