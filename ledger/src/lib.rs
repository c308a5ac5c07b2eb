//! Sotto's genesis, envelopes, accounts and execution.
