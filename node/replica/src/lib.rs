//! A Sotto node as a state machine without IO.
