//! Accounts, and the execution of opened blocks.

use std::{collections::BTreeSet, thread};

use serde::{Deserialize, Serialize};
use sotto_types::{Digest, Nonce, StateRoot};

use crate::{
    Action, Address, Allocation, Amount, Asset, Content, Outcome, Receipt, Reserves, Revealed,
    directory::Directory, tree::Tree,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Account {
    pub address: Address,
    pub balance: Amount,
    pub gold: Amount,
    /// The nonce of the account's next envelope.
    pub nonce: Nonce,
}

/// Accounts are numbered from 0 in the order in which they first appear.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct AccountIndex(pub usize);

/// What a store must write to keep up with one block.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Changes {
    pub accounts: Vec<(AccountIndex, Account)>,
    /// All fees burned since the genesis.
    pub burned: Amount,
}

/// The state after some block. Balances and burned fees always add up to the opening balances.
#[derive(Debug, Clone)]
pub struct Ledger {
    accounts: Vec<Account>,
    indexes: Directory,
    burned: Amount,
    tree: Tree,
    touched: BTreeSet<AccountIndex>,
}

impl Account {
    pub fn holding(mut self, asset: Asset) -> Amount {
        *self.holding_mut(asset)
    }

    fn holding_mut(&mut self, asset: Asset) -> &mut Amount {
        match asset {
            Asset::Token => &mut self.balance,
            Asset::Gold => &mut self.gold,
        }
    }
}

impl From<Allocation> for Account {
    fn from(Allocation { address, balance, gold }: Allocation) -> Self {
        Self { address, balance, gold, nonce: Nonce(0) }
    }
}

impl Ledger {
    /// The state at the genesis, whose accounts have been validated.
    pub fn new(opening: &[Allocation]) -> Self {
        Self::restore(opening.iter().copied().map(Account::from).collect(), Amount::ZERO)
    }

    /// A stored state, with the accounts in order of index. Compare its root before using it.
    pub fn restore(accounts: Vec<Account>, burned: Amount) -> Self {
        let mut tree = Tree::new();
        // With a million accounts, these two are most of a node's start.
        let indexes = thread::scope(|scope| {
            scope.spawn(|| tree.update(accounts.iter().map(leaf).enumerate()));
            Directory::new(accounts.iter().map(|account| account.address))
        });
        Self { indexes, accounts, burned, tree, touched: BTreeSet::new() }
    }

    /// An address that the chain has never seen has an empty account.
    pub fn account(&self, address: &Address) -> Account {
        self.indexes.get(address).map_or(empty(*address), |index| self.accounts[index.0])
    }

    /// `None` for an address that the chain has never seen.
    pub fn index(&self, address: &Address) -> Option<AccountIndex> {
        self.indexes.get(address)
    }

    /// Every account, in order of index.
    pub fn accounts(&self) -> &[Account] {
        &self.accounts
    }

    pub fn reserves(&self) -> Reserves {
        self.account(&Address::POOL).into()
    }

    pub fn burned(&self) -> Amount {
        self.burned
    }

    pub fn root(&self) -> StateRoot {
        let summary = (self.tree.root(), self.accounts.len() as u64, self.burned);
        StateRoot(Digest::of("sotto state", &summary).0)
    }

    /// Runs a committed block, whose nonces consensus has already checked.
    pub fn execute(&mut self, block: Vec<Revealed>) -> (Vec<Receipt>, Changes) {
        // Fees come first, so that a hidden transfer cannot empty an account ahead of its fees.
        let paid: Vec<bool> = block.iter().map(|transaction| self.charge(transaction)).collect();
        let receipt = |(transaction, paid): (Revealed, bool)| {
            let result = if paid { self.run(&transaction) } else { Err(Outcome::FeeUnpaid) };
            let outcome = result.err().unwrap_or(Outcome::Executed);
            Receipt { transaction, outcome, bought: result.unwrap_or_default() }
        };
        let receipts = block.into_iter().zip(paid).map(receipt).collect();

        let touched = std::mem::take(&mut self.touched).into_iter();
        let accounts: Vec<_> = touched.map(|index| (index, self.accounts[index.0])).collect();
        self.tree.update(accounts.iter().map(|(index, account)| (index.0, leaf(account))));
        (receipts, Changes { accounts, burned: self.burned })
    }

    fn charge(&mut self, transaction: &Revealed) -> bool {
        let sender = self.touch(transaction.sender);
        sender.nonce = sender.nonce.next();
        let paid = debit(&mut sender.balance, transaction.fee).is_ok();
        if paid {
            credit(&mut self.burned, transaction.fee);
        }
        paid
    }

    /// Gives what a swap bought, or why nothing was done.
    fn run(&mut self, transaction: &Revealed) -> Result<Option<Amount>, Outcome> {
        let sender = transaction.sender;
        match transaction.content {
            Content::Undecryptable => Err(Outcome::Undecryptable),
            Content::Malformed => Err(Outcome::Malformed),
            Content::Action(Action::Transfer { to, amount, .. }) => {
                self.pay(sender, to, Asset::Token, amount).map(|()| None)
            }
            Content::Action(Action::Swap { sell, amount, min_out }) => {
                let bought = self.reserves().quote(sell, amount);
                if bought < min_out || bought == Amount::ZERO {
                    return Err(Outcome::Slippage);
                }
                self.pay(sender, Address::POOL, sell, amount)?;
                // A quote is always less than the pool holds.
                self.pay(Address::POOL, sender, sell.other(), bought).map(|()| Some(bought))
            }
        }
    }

    fn pay(
        &mut self,
        from: Address,
        to: Address,
        asset: Asset,
        amount: Amount,
    ) -> Result<(), Outcome> {
        debit(self.touch(from).holding_mut(asset), amount)?;
        credit(self.touch(to).holding_mut(asset), amount);
        Ok(())
    }

    fn touch(&mut self, address: Address) -> &mut Account {
        let index = self.indexes.get(&address).unwrap_or_else(|| {
            let index = AccountIndex(self.accounts.len());
            self.accounts.push(empty(address));
            self.indexes.insert(address, index);
            index
        });
        self.touched.insert(index);
        &mut self.accounts[index.0]
    }
}

fn debit(balance: &mut Amount, amount: Amount) -> Result<(), Outcome> {
    balance.checked_sub(amount).map(|rest| *balance = rest).ok_or(Outcome::InsufficientFunds)
}

fn credit(balance: &mut Amount, amount: Amount) {
    *balance = balance.checked_add(amount).expect("the genesis bounds the sum of all balances");
}

fn empty(address: Address) -> Account {
    Allocation::new(address, Amount::ZERO).into()
}

fn leaf(account: &Account) -> Digest {
    Digest::of("sotto account", account)
}
