//! Sotto's pool of sealed transactions.
