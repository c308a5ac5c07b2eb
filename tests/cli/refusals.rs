//! Each bad submission gets a 4xx that names its cause.

use std::time::Duration;

use rand::{RngExt, SeedableRng, rngs::StdRng};
use sotto_api::{ApiError, ErrorCode, MAX_BODY_BYTES, Submission};
use sotto_ledger::{Action, Address, Amount, Envelope, Sealer, Terms};
use sotto_types::{Blob, ChainId, Nonce, Signer, SigningKey, Timestamp};

use crate::support::{chain, eventually, small};

fn body(envelope: &[u8]) -> Vec<u8> {
    serde_json::to_vec(&Submission { envelope: envelope.into() }).unwrap()
}

fn with_last_bit_flipped(bytes: &[u8]) -> Blob {
    let mut bytes = bytes.to_vec();
    *bytes.last_mut().unwrap() ^= 1;
    bytes.into()
}

#[tokio::test]
async fn each_bad_submission_gets_a_4xx_that_names_its_cause() {
    let rng = &mut StdRng::seed_from_u64(1);
    let key = SigningKey::generate(rng);
    let owner = Address(key.public_key());
    let chain = chain(small(1), owner).await;
    let client = &chain.cluster.nodes[0].client;
    let sealer = chain.spec.sealer().unwrap();
    let (fee, expiry) =
        (chain.spec.parameters.min_fee, Timestamp::now() + Duration::from_secs(900));
    let terms = |nonce| Terms { nonce: Nonce(nonce), fee, expiry };
    let action = Action::Transfer { to: owner, amount: Amount(1), memo: Default::default() };
    let seal = |sealer: &Sealer, nonce| {
        sealer.seal(&key, terms(nonce), &action, Default::default(), &mut rand::rng())
    };
    let execute = async |envelope: &Envelope| {
        client.submit(envelope).await.unwrap();
        let outcome = async || client.transaction(envelope.id()).await.unwrap()?.outcome;
        eventually("it executes", outcome).await;
    };
    let first = seal(&sealer, 0);
    execute(&first).await;

    let good = seal(&sealer, 1);
    let signed = |ciphertext| Envelope::sign(sealer.chain, &key, terms(1), ciphertext);
    let bad_proof = signed(with_last_bit_flipped(good.ciphertext()));
    let copied = signed(first.ciphertext().clone());
    let foreign = seal(&Sealer { chain: ChainId([7; 32]), ..sealer.clone() }, 1);
    let noise: Vec<u8> = (0..600).map(|_| rng.random()).collect();
    let cases = [
        (noise.clone(), ErrorCode::BadRequest, "body"),
        (body(&noise), ErrorCode::MalformedEnvelope, "malformed"),
        (body(&[0; 5000]), ErrorCode::TooLarge, "4096"),
        (vec![b' '; MAX_BODY_BYTES + 1], ErrorCode::TooLarge, "limit"),
        (body(&with_last_bit_flipped(good.bytes())), ErrorCode::BadSignature, "signature"),
        (body(bad_proof.bytes()), ErrorCode::BadCiphertext, "proof"),
        (body(copied.bytes()), ErrorCode::BadCiphertext, "another envelope"),
        (body(foreign.bytes()), ErrorCode::WrongChain, "another chain"),
        (body(seal(&sealer, 0).bytes()), ErrorCode::NonceUsed, "nonce"),
    ];
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    for (body, code, words) in cases {
        let request = http.post(format!("{}/v1/transactions", client.rpc())).body(body);
        let reply = request.header("content-type", "application/json").send().await.unwrap();
        assert!(reply.status().is_client_error(), "{code:?}: {reply:?}");
        let error: ApiError = reply.json().await.unwrap();
        assert!(error.code == code && error.message.contains(words), "{code:?}: {error:?}");
    }

    // None of them has used the nonce or harmed the node.
    execute(&good).await;
}
