//! Jolteon consensus with commit votes, as a state machine without IO.
