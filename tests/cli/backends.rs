//! The whole job on each backend.

use rustix::process::Signal;
use sotto_crypto::backends;

use crate::support::{Testnet, Wallet};

#[tokio::test]
async fn every_backend_carries_a_transfer_and_another_after_a_restart() {
    // The other tests run the default.
    for backend in backends().iter().skip(1) {
        println!("on {}", backend.name());
        let (mut testnet, mut wallet) = (Testnet::new(), Wallet::new());
        let flags = format!("--backend {} --block-size 8", backend.name());
        testnet.start(&flags).await;
        wallet.connect(testnet.nodes[0].client.rpc());
        wallet.add_key("alice").await;
        let bob = wallet.add_key("bob").await;
        wallet.run("faucet alice --timeout 240").await.succeeds();
        wallet.pay(bob, "--amount 1.5").await;
        testnet.stop(Signal::TERM).await.succeeds();

        testnet.start(&flags).await;
        wallet.pay(bob, "--amount 2").await;
        assert_eq!(wallet.balance("bob").await, "3.5");
        testnet.stop(Signal::TERM).await.succeeds();
    }
}
