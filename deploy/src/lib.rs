//! Keys, genesis and local testnets for Sotto.
