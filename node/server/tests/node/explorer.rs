//! The explorer's files, and the parts of the API that are there for it. The page itself is tested
//! in a browser, by `.ci/explorer`.

use std::{fs, path::Path, time::Duration};

use sotto_api::{Block, Proposal};
use sotto_types::{Height, Timestamp, ValidatorId};

use crate::support::*;

#[test]
fn every_file_of_the_explorer_is_served_under_its_policy() {
    let mut net = Net::new(4, "plaintext");
    let api = net.start(0);
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut paths = vec![root.join("explorer")];
    while let Some(path) = paths.pop() {
        if path.is_dir() {
            paths.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
            continue;
        }
        let name = path.strip_prefix(root).unwrap().to_str().unwrap();
        let response = api.get(&format!("/{}", name.replace("explorer/index.html", "")));
        assert_eq!(response.body, fs::read_to_string(&path).unwrap(), "{name}");
        assert!(response.head.contains("content-security-policy: default-src 'none'"), "{name}");
    }
}

#[test]
fn a_block_without_a_quorum_is_listed_as_a_proposal() {
    let mut net = Net::new(4, "plaintext");
    // Validator 1 leads the first round. Past the idle interval it proposes as soon as it starts,
    // so the round cannot time out first.
    let chain = &net.genesis.chain;
    let due = chain.time + Duration::from_millis(chain.parameters.idle_interval_ms.into());
    until("the idle interval", || (Timestamp::now() > due).then_some(()));
    let api = net.start(1);
    let proposal = until("a proposal", || api.get("/v1/proposals").json::<Vec<Proposal>>().pop());
    assert_eq!(
        (proposal.height, proposal.proposer, proposal.certified),
        (Height(1), ValidatorId(1), false)
    );
    api.get("/v1/blocks/1").assert_refused(404, "not_found", "not committed");
}

#[test]
fn a_block_names_its_sharers_and_pages_its_transactions() {
    let net = Net::running(1, "btx");
    let paid = net.pay(0);
    let get = |query| net.api(0).get(&format!("/v1/blocks/{}?{query}", paid.height.unwrap()));
    let Block { summary, transactions } = get("limit=1").json();
    assert_eq!(summary.sharers, [ValidatorId(0)]);
    assert_eq!(transactions, std::slice::from_ref(&paid));
    for past_the_end in ["offset=1", "offset=4000000000&limit=100"] {
        assert_eq!(get(past_the_end).json::<Block>().transactions, []);
    }
    get("limit=0").assert_refused(400, "bad_request", "1 to 100");
}
