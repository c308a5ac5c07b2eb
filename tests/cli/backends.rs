//! The whole job on each backend.

use sotto_api::OpeningPath;
use sotto_crypto::backends;
use sotto_deploy::Topology;

use crate::support::{Wallet, chain, small};

#[tokio::test]
async fn every_backend_carries_transfers_across_a_restart_and_to_a_follower_that_joins_late() {
    let mut wallet = Wallet::new();
    let (alice, bob) = (wallet.add_key("alice").await, wallet.add_key("bob").await);
    // The other tests run the default.
    for backend in backends().iter().skip(1) {
        println!("on {}", backend.name());
        let mut topology =
            Topology { backend: backend.name().parse().unwrap(), followers: 1, ..small(4) };
        topology.parameters.max_block_envelopes = 8;
        let mut chain = chain(topology, alice).await;
        wallet.connect(chain.cluster.nodes[0].client.rpc());
        wallet.run("pin").await.succeeds();
        wallet.run("faucet bob --timeout 240").await.succeeds();
        let first = wallet.pay(bob, "--amount 1.5").await;

        chain.cluster.stop().await;
        chain.start().await.unwrap();
        wallet.pay(bob, "--amount 2").await;
        assert_eq!(wallet.balance("bob").await, "1003.5");

        chain.cluster.nodes[4].start().unwrap();
        chain.cluster.common_root().await.unwrap();
        let follower = &chain.cluster.nodes[4].client;
        assert_eq!(follower.account(bob).await.unwrap().balance.to_string(), "1003.5");
        let height = follower.transaction(first).await.unwrap().unwrap().height.unwrap();
        let block = follower.block(height).await.unwrap().unwrap();
        assert_eq!(block.summary.path, Some(OpeningPath::Replay));
    }
}
