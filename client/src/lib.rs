//! Sotto's HTTP client, keystore and wallet.
