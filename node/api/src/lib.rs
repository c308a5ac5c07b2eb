//! The records of Sotto's HTTP API.
