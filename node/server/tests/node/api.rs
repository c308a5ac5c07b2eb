//! The HTTP API of one node.

use std::{
    io::{BufRead, BufReader},
    net::TcpStream,
};

use serde_json::{Value, json};
use sotto_api::{
    Activity, Block, Blocks, Chain, DropReason, ErrorCode, Event, MAX_BODY_BYTES, MAX_SUBMISSIONS,
    Mempool, Submission, Submitted, Transaction, TxStatus, Verdict,
};
use sotto_ledger::{Action, Amount, Envelope, Ledger, Memo, Outcome, Terms};
use sotto_types::{ChainId, Height, Nonce, Timestamp};

use crate::support::*;

/// One validator of four, so whatever is submitted stays pending.
fn stalled() -> (Net, Http) {
    let mut net = Net::new(4, "btx");
    let api = net.start(0);
    (net, api)
}

#[test]
fn a_bad_envelope_is_refused_with_its_cause() {
    let net = Net::running(1, "btx");
    net.pay(0);
    let (api, chain, good) = (net.api(0), net.genesis.chain.id(), net.seal(ALICE, terms(1)));
    let resigned = |chain, sender, terms, ciphertext: &[u8]| {
        Envelope::sign(chain, &key(sender), terms, ciphertext.into()).bytes().to_vec()
    };
    let sealed = |sender, terms| net.seal(sender, terms).bytes().to_vec();
    let flipped = |bytes: &[u8]| {
        [&bytes[..bytes.len() - 2], &[!bytes[bytes.len() - 2], bytes[bytes.len() - 1]]].concat()
    };
    let (ciphertext, next) = (good.ciphertext(), good.terms());
    for (bytes, status, code, cause) in [
        (vec![7; 300], 400, "malformed_envelope", "malformed"),
        (vec![7; 4097], 413, "too_large", "4096"),
        (flipped(good.bytes()), 400, "bad_signature", "signature"),
        (resigned(chain, ALICE, next, &flipped(ciphertext)), 400, "bad_ciphertext", "ciphertext"),
        (resigned(chain, FAUCET, terms(0), ciphertext), 400, "bad_ciphertext", "another envelope"),
        (resigned(ChainId([9; 32]), ALICE, next, ciphertext), 400, "wrong_chain", "another chain"),
        (sealed(ALICE, terms(0)), 409, "nonce_used", "next one is 1"),
        (sealed(ALICE, terms(300)), 429, "sender_limit", "256"),
        (sealed(ALICE, Terms { fee: Amount(1), ..next }), 409, "fee_too_low", "0.001"),
        (sealed(ALICE, Terms { expiry: Timestamp(1), ..next }), 400, "expired", "expired"),
        (sealed(ALICE, Terms { expiry: Timestamp::NEVER, ..next }), 400, "expiry_too_far", "3600"),
        (sealed(77, terms(0)), 409, "insufficient_funds", "balance"),
    ] {
        api.post("/v1/transactions", &Submission { envelope: bytes.into() })
            .assert_refused(status, code, cause);
    }
    api.until_executed(api.submit(&good).json::<Submitted>().id);
}

#[test]
fn a_bad_request_is_refused_in_json() {
    let (_net, api) = stalled();
    let post = |body: &[u8]| api.request("POST", "/v1/transactions", body);
    post(&[0xff, 0, 1]).assert_refused(400, "bad_request", "expected {\"envelope\"");
    post(br#"{"envelope": "xyz"}"#).assert_refused(400, "bad_request", "hexadecimal");
    post(&vec![b' '; 8 * MAX_BODY_BYTES]).assert_refused(413, "too_large", "2097152");
    let crowd = vec![json!({"envelope": ""}); MAX_SUBMISSIONS + 1];
    api.post("/v1/transactions", &crowd).assert_refused(413, "too_large", "1024");
    api.request("DELETE", "/v1/status", b"").assert_refused(405, "method_not_allowed", "DELETE");
    for (path, status, code, cause) in [
        ("/v2/status", 404, "not_found", "/openapi.json"),
        ("/v1/accounts/sotto1qqqq", 400, "bad_request", "checksum"),
        ("/v1/accounts/%ff", 400, "bad_request", "UTF-8"),
        ("/v1/transactions/abcd", 400, "bad_request", "32 bytes"),
        (&format!("/v1/transactions/{}", "0".repeat(64)), 404, "not_found", "no transaction"),
        ("/v1/blocks/-1", 400, "bad_request", "bad height"),
        (&format!("/v1/blocks/{}", u64::MAX), 404, "not_found", "not committed"),
        ("/v1/blocks?limit=101", 400, "bad_request", "1 to 100"),
        ("/v1/mempool?page=2", 400, "bad_request", "page"),
        ("/v1/ready", 503, "not_ready", "no new block"),
    ] {
        api.get(path).assert_refused(status, code, cause);
    }
    assert_eq!(api.get("/v1/health").status, 200);
}

#[test]
fn an_array_gets_a_verdict_for_each_item_and_pending_envelopes_stay_sealed() {
    let (net, api) = stalled();
    let [first, second] = [0, 1].map(|nonce| net.seal(ALICE, terms(nonce)));
    let batch = [(&first).into(), Submission { envelope: vec![1].into() }, (&second).into()];
    for _ in 0..2 {
        let verdicts: Vec<Verdict> = api.post("/v1/transactions", &batch).json();
        let verdicts =
            verdicts.into_iter().map(|verdict| verdict.into_result().map_err(|e| e.code));
        assert!(verdicts.eq([Ok(first.id()), Err(ErrorCode::MalformedEnvelope), Ok(second.id())]));
    }
    let account = api.account(ALICE);
    assert_eq!((account.nonce, account.next_nonce), (Nonce(0), Nonce(2)));
    let page: Mempool = api.get("/v1/mempool?offset=1&limit=5").json();
    assert_eq!((page.total, page.transactions), (2, vec![api.transaction(second.id()).json()]));
    let pending: Transaction = api.transaction(first.id()).json();
    assert_eq!((pending.status, pending.action), (TxStatus::Pending, None));

    api.submit(&net.seal(ALICE, Terms { fee: Amount(2000), ..terms(0) })).json::<Submitted>();
    let replaced: Transaction = api.transaction(first.id()).json();
    assert_eq!((replaced.status, replaced.reason), (TxStatus::Dropped, Some(DropReason::Replaced)));
}

#[test]
fn events_announce_every_block_in_order_and_agree_with_the_other_routes() {
    let net = Net::running(1, "btx");
    let api = net.api(0);
    let mut lines = BufReader::new(api.open("GET", "/v1/events", b"")).lines().map(Result::unwrap);
    assert!(lines.next().unwrap().contains("200"));
    let paid = net.pay(0);
    assert!(matches!(&paid.action, Some(Action::Transfer { memo, .. }) if memo.as_str() == MEMO));

    let mut events =
        lines.filter_map(|line| Some(serde_json::from_str(line.strip_prefix("data: ")?).unwrap()));
    let mut committed = Vec::new();
    let executed = events.find_map(|event| match event {
        Event::Committed(block) => {
            committed.push(block);
            None
        }
        Event::Executed(block) => Some(block).filter(|block| !block.transactions.is_empty()),
    });
    let executed = executed.unwrap();
    assert!(committed.windows(2).all(|pair| pair[0].height.next() == pair[1].height));
    assert!(
        committed.iter().any(|block| block.id == executed.id && block.transactions == [paid.id])
    );
    assert_eq!(
        (executed.transactions[0].id, executed.transactions[0].outcome),
        (paid.id, Outcome::Executed)
    );

    let Block { summary, transactions } =
        api.get(&format!("/v1/blocks/{}", executed.height)).json();
    assert_eq!(
        (summary.state_root, summary.timeline),
        (Some(executed.state_root), Some(executed.timeline))
    );
    assert_eq!(transactions, [paid]);
    let seen = executed.timeline;
    assert!([Some(executed.time), seen.committed, seen.opened, Some(seen.executed)].is_sorted());
    assert_eq!(api.metric(r#"sotto_block_stage_seconds_count{stage="executed"}"#), 1.0);
    assert_eq!(api.metric(r#"sotto_transactions_total{outcome="executed"}"#), 1.0);
}

#[test]
fn pages_of_blocks_lead_from_the_latest_back_to_the_genesis() {
    let net = Net::running(1, "plaintext");
    let api = net.api(0);
    until("blocks", || (api.status().executed_height > Height(6)).then_some(()));
    let Blocks { mut blocks, mut next } = api.get("/v1/blocks?limit=3").json();
    while let Some(before) = next {
        let page: Blocks = api.get(&format!("/v1/blocks?limit=3&before={before}")).json();
        blocks.extend(page.blocks);
        next = page.next;
    }
    assert!(blocks.len() > 7 && blocks.windows(2).all(|pair| pair[0].parent == pair[1].id));
    let genesis = api.get("/v1/blocks/0").json::<Block>().summary;
    assert_eq!(genesis.state_root, Some(Ledger::new(&net.genesis.accounts).root()));
    assert_eq!(blocks.last(), Some(&genesis));
    assert_eq!(api.get("/v1/chain").json::<Chain>().spec, net.genesis.chain);
}

#[test]
fn an_account_lists_what_it_sent_and_received_and_not_what_failed_to_reach_it() {
    let net = Net::running(1, "plaintext");
    let api = net.api(0);
    let list = |seed, query: &str| {
        api.get(&format!("/v1/accounts/{}/transactions?{query}", address(seed)))
    };
    let ids = |page: &Activity| -> Vec<_> {
        page.transactions.iter().map(|past| past.transaction.id).collect()
    };
    let [first, second] = [net.pay(0), net.pay(0)];
    let too_much =
        Action::Transfer { to: address(BOB), amount: Amount(u64::MAX), memo: Memo::default() };
    let failed = api.submit(&net.seal_action(ALICE, terms(2), &too_much)).json::<Submitted>().id;
    until("the failure", || (api.account(ALICE).nonce == Nonce(3)).then_some(()));

    let newest: Activity = list(ALICE, "limit=2").json();
    assert_eq!(ids(&newest), [failed, second.id]);
    let from = format!("from={}", newest.next.unwrap());
    let oldest: Activity = list(ALICE, &from).json();
    assert_eq!((&oldest.transactions[0].transaction, oldest.next), (&first, None));
    assert_eq!(ids(&list(BOB, "").json()), [second.id, first.id]);
    list(BOB, &from).assert_refused(400, "bad_request", "`from`");
    for idle in [FAUCET, 77] {
        assert_eq!(list(idle, "").json::<Activity>(), Activity::default());
    }
}

#[test]
fn the_openapi_document_names_real_routes_and_defines_its_schemas() {
    let (_net, api) = stalled();
    let response = api.get("/openapi.json");
    let document: Value = response.json();
    let paths = document["paths"].as_object().unwrap();
    assert_eq!(paths.len(), 16);
    for path in paths.keys().map(String::as_str).chain(["/"]) {
        assert_eq!(api.request("DELETE", &path.replace(['{', '}'], ""), b"").status, 405, "{path}");
    }
    for reference in response.body.split("#/components/schemas/").skip(1) {
        let name = reference.split('"').next().unwrap();
        assert!(document["components"]["schemas"][name].is_object(), "{name}");
    }
}

#[test]
fn subscribers_past_the_limit_are_pushed_back() {
    let (_net, api) = stalled();
    let subscribe = |_| {
        let mut lines = BufReader::new(api.open("GET", "/v1/events", b"")).lines();
        assert!(lines.next().unwrap().unwrap().contains("200"));
        lines
    };
    let _subscribers: Vec<_> = (0..128).map(subscribe).collect();
    api.get("/v1/events").assert_refused(503, "busy", "128");
}

#[test]
fn connections_past_the_limit_are_pushed_back_until_there_is_room() {
    let (_net, api) = stalled();
    let idle: Vec<_> = (0..512).map(|_| TcpStream::connect(api.0).unwrap()).collect();
    api.get("/v1/status").assert_refused(503, "busy", "512");
    drop(idle);
    until("room", || (api.get("/v1/status").status == 200).then_some(()));
}
