//! Accounts, and the execution of opened blocks.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use sotto_types::{Digest, Nonce, StateRoot};

use crate::{Action, Address, Allocation, Amount, Content, Outcome, Receipt, Revealed, tree::Tree};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Account {
    pub address: Address,
    pub balance: Amount,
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
    indexes: HashMap<Address, AccountIndex>,
    burned: Amount,
    tree: Tree,
    touched: BTreeSet<AccountIndex>,
}

impl Ledger {
    /// The state at the genesis, whose accounts have been validated.
    pub fn new(opening: &[Allocation]) -> Self {
        let account =
            |&Allocation { address, balance }| Account { address, balance, nonce: Nonce(0) };
        Self::restore(opening.iter().map(account).collect(), Amount::ZERO)
    }

    /// A stored state, with the accounts in order of index. Compare its root before using it.
    pub fn restore(accounts: Vec<Account>, burned: Amount) -> Self {
        let indexes = accounts.iter().enumerate().map(|(i, a)| (a.address, AccountIndex(i)));
        let mut tree = Tree::new();
        tree.update(accounts.iter().map(leaf).enumerate());
        Self { indexes: indexes.collect(), accounts, burned, tree, touched: BTreeSet::new() }
    }

    /// An address that the chain has never seen has an empty account.
    pub fn account(&self, address: &Address) -> Account {
        self.indexes.get(address).map_or(empty(*address), |index| self.accounts[index.0])
    }

    /// `None` for an address that the chain has never seen.
    pub fn index(&self, address: &Address) -> Option<AccountIndex> {
        self.indexes.get(address).copied()
    }

    /// Every account, in order of index.
    pub fn accounts(&self) -> &[Account] {
        &self.accounts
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
            let outcome = if paid { self.run(&transaction) } else { Outcome::FeeUnpaid };
            Receipt { transaction, outcome }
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
        let paid = self.debit(transaction.sender, transaction.fee);
        if paid {
            credit(&mut self.burned, transaction.fee);
        }
        paid
    }

    fn run(&mut self, transaction: &Revealed) -> Outcome {
        match transaction.content {
            Content::Undecryptable => Outcome::Undecryptable,
            Content::Malformed => Outcome::Malformed,
            Content::Action(Action::Transfer { to, amount, .. }) => {
                if !self.debit(transaction.sender, amount) {
                    return Outcome::InsufficientFunds;
                }
                credit(&mut self.touch(to).balance, amount);
                Outcome::Executed
            }
        }
    }

    fn debit(&mut self, address: Address, amount: Amount) -> bool {
        let balance = &mut self.touch(address).balance;
        balance.checked_sub(amount).map(|rest| *balance = rest).is_some()
    }

    fn touch(&mut self, address: Address) -> &mut Account {
        let index = *self.indexes.entry(address).or_insert_with(|| {
            self.accounts.push(empty(address));
            AccountIndex(self.accounts.len() - 1)
        });
        self.touched.insert(index);
        &mut self.accounts[index.0]
    }
}

fn credit(balance: &mut Amount, amount: Amount) {
    *balance = balance.checked_add(amount).expect("the genesis bounds the sum of all balances");
}

fn empty(address: Address) -> Account {
    Account { address, balance: Amount::ZERO, nonce: Nonce(0) }
}

fn leaf(account: &Account) -> Digest {
    Digest::of("sotto account", account)
}
