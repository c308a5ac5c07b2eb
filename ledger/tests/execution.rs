//! Executing opened blocks.

use proptest::{prelude::*, test_runner::RngSeed};
use sotto_ledger::{
    Action, Address, Allocation, Amount, Asset, Content, Ledger, Memo, Outcome, Reserves, Revealed,
};
use sotto_types::{Nonce, PublicKey, TxId};

fn address(number: u8) -> Address {
    Address(PublicKey([number; 32]))
}

fn ledger(balances: &[u64]) -> Ledger {
    let allocation = |(number, &units)| Allocation::new(address(number), Amount(units));
    Ledger::new(&(0..).zip(balances).map(allocation).collect::<Vec<_>>())
}

fn sent(from: u8, fee: u64, content: Content) -> Revealed {
    Revealed {
        id: TxId::default(),
        sender: address(from),
        nonce: Nonce(0),
        fee: Amount(fee),
        content,
    }
}

fn transfer(from: u8, fee: u64, to: u8, amount: u64) -> Revealed {
    let action =
        Action::Transfer { to: address(to), amount: Amount(amount), memo: Memo::default() };
    sent(from, fee, Content::Action(action))
}

fn outcomes(ledger: &mut Ledger, block: Vec<Revealed>) -> Vec<Outcome> {
    ledger.execute(block).0.iter().map(|receipt| receipt.outcome).collect()
}

fn balance_and_nonce(ledger: &Ledger, number: u8) -> (u64, u64) {
    let account = ledger.account(&address(number));
    (account.balance.0, account.nonce.0)
}

#[test]
fn a_transfer_moves_money_and_burns_its_fee() {
    let mut ledger = ledger(&[100]);
    assert_eq!(outcomes(&mut ledger, vec![transfer(0, 3, 9, 40)]), [Outcome::Executed]);
    assert_eq!([0, 9].map(|number| balance_and_nonce(&ledger, number)), [(57, 1), (40, 0)]);
    assert_eq!(ledger.burned(), Amount(3));
}

#[test]
fn all_fees_are_taken_before_any_action_runs() {
    let mut ledger = ledger(&[100]);
    let block = vec![transfer(0, 10, 1, 90), transfer(0, 10, 1, 80), transfer(1, 5, 0, 1)];
    let expected = [Outcome::InsufficientFunds, Outcome::Executed, Outcome::FeeUnpaid];
    assert_eq!(outcomes(&mut ledger, block), expected);
    assert_eq!([0, 1].map(|number| balance_and_nonce(&ledger, number)), [(0, 2), (80, 1)]);
}

#[test]
fn an_envelope_that_holds_no_action_still_pays_and_uses_its_nonce() {
    let mut ledger = ledger(&[100]);
    let block = vec![sent(0, 1, Content::Undecryptable), sent(0, 2, Content::Malformed)];
    assert_eq!(outcomes(&mut ledger, block), [Outcome::Undecryptable, Outcome::Malformed]);
    assert_eq!(balance_and_nonce(&ledger, 0), (97, 2));
}

#[test]
fn the_whole_supply_can_be_sent_to_its_own_holder() {
    let mut ledger = ledger(&[u64::MAX]);
    assert_eq!(outcomes(&mut ledger, vec![transfer(0, 0, 0, u64::MAX)]), [Outcome::Executed]);
    assert_eq!(balance_and_nonce(&ledger, 0), (u64::MAX, 1));
}

fn swap(sell: Asset, amount: u64, min_out: u64) -> Revealed {
    sent(
        1,
        0,
        Content::Action(Action::Swap { sell, amount: Amount(amount), min_out: Amount(min_out) }),
    )
}

/// A pool with these reserves, and trader 1, who has 5,000 of each asset.
fn market(tokens: u64, gold: u64) -> Ledger {
    Ledger::new(&[
        Allocation { address: Address::POOL, balance: Amount(tokens), gold: Amount(gold) },
        Allocation { address: address(1), balance: Amount(5000), gold: Amount(5000) },
    ])
}

#[test]
fn a_swap_pays_the_constant_product_price_or_does_nothing() {
    let mut ledger = market(10_000, 20_000);
    // 20,000 x 997 / 10,997 = 1,813.2
    let block = vec![
        swap(Asset::Token, 1000, 1814),
        swap(Asset::Token, 1000, 1813),
        swap(Asset::Gold, 6814, 0),
    ];
    let results: Vec<_> = ledger.execute(block).0.iter().map(|r| (r.outcome, r.bought)).collect();
    let bought = (Outcome::Executed, Some(Amount(1813)));
    assert_eq!(results, [(Outcome::Slippage, None), bought, (Outcome::InsufficientFunds, None)]);
    assert_eq!(ledger.reserves(), Reserves { tokens: Amount(11_000), gold: Amount(18_187) });
    let trader = ledger.account(&address(1));
    assert_eq!((trader.balance, trader.gold), (Amount(4000), Amount(6813)));
}

#[test]
fn an_empty_pool_takes_no_money_and_gives_none_away() {
    for (tokens, gold) in [(0, 0), (0, 100), (100, 0)] {
        let block = vec![swap(Asset::Token, 50, 0), swap(Asset::Gold, 50, 0)];
        assert_eq!(outcomes(&mut market(tokens, gold), block), [Outcome::Slippage; 2]);
    }
}

#[test]
fn the_root_covers_every_field_of_every_account() {
    let base = ledger(&[1, 2, 3, 4, 5]);
    assert_ne!(Ledger::restore(base.accounts().to_vec(), Amount(1)).root(), base.root());
    for (index, field) in (0..5).flat_map(|index| (0..4).map(move |field| (index, field))) {
        let mut accounts = base.accounts().to_vec();
        match field {
            0 => accounts[index].address = address(99),
            1 => accounts[index].balance.0 += 1,
            2 => accounts[index].gold.0 += 1,
            _ => accounts[index].nonce.0 += 1,
        }
        assert_ne!(Ledger::restore(accounts, Amount::ZERO).root(), base.root());
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 64, ..ProptestConfig::default() })]

    #[test]
    fn the_product_of_the_reserves_never_falls(tokens in 1..u64::MAX / 2, gold in 1..u64::MAX, sold in 0..u64::MAX / 2) {
        let bought = Reserves { tokens: Amount(tokens), gold: Amount(gold) }.quote(Asset::Token, Amount(sold));
        let product = |tokens: u64, gold: u64| u128::from(tokens) * u128::from(gold);
        prop_assert!(product(tokens + sold, gold - bought.0) >= product(tokens, gold));
    }

    #[test]
    fn money_is_kept_and_a_store_fed_the_changes_has_the_same_root(
        blocks in prop::collection::vec(prop::collection::vec((0..8u8, 0..30u64, 0..40u8, 0..300u64), 0..12), 1..10),
    ) {
        let mut ledger = ledger(&[1000, 500, 20]);
        let mut stored = ledger.accounts().to_vec();
        for block in blocks {
            let block = block.into_iter().map(|(from, fee, to, amount)| transfer(from, fee, to, amount));
            let (_, changes) = ledger.execute(block.collect());
            for (index, account) in changes.accounts {
                stored.resize(stored.len().max(index.0 + 1), account);
                stored[index.0] = account;
            }
            prop_assert_eq!(Ledger::restore(stored.clone(), changes.burned).root(), ledger.root());
            let money = Amount::total(stored.iter().map(|account| account.balance).chain([changes.burned]));
            prop_assert_eq!(money, Some(Amount(1520)));
        }
    }
}
