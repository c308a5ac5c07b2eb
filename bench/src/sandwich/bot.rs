//! The front-runner. In its validator's blocks, it buys what a trader is about to buy, lets the
//! trader push the price up, and sells again.

use std::{path::PathBuf, sync::mpsc, thread, time::Duration};

use rand::{RngExt, SeedableRng, rngs::StdRng};
use sotto_ledger::{
    Action, Address, Amount, Asset, Content, Envelope, Ledger, Reserves, Revealed, Sealer, Terms,
};
use sotto_replica::{Ordering, ProposerView};
use sotto_server::{Node, home::Home};
use sotto_types::{Signer, SigningKey};
use tokio::sync::oneshot;

/// A blind bet moves the price by 0.8%, just within what the default traders tolerate.
const BLIND_STAKE: Amount = Amount::tokens(4000);

/// A validator with the bot in it. Dropping it stops the node.
pub struct BotNode {
    stop: mpsc::Sender<()>,
    thread: Option<thread::JoinHandle<()>>,
}

struct Bot {
    key: SigningKey,
    sealer: Sealer,
    rng: StdRng,
}

impl BotNode {
    pub async fn start(
        home: PathBuf,
        key: SigningKey,
        sealer: Sealer,
        seed: u64,
    ) -> anyhow::Result<Self> {
        let ((stop, stopped), (on_start, started)) = (mpsc::channel(), oneshot::channel());
        // Not the traders' seed, or the guesses would not be blind.
        let bot = Bot { key, sealer, rng: StdRng::seed_from_u64(!seed) };
        // A node starts and stops outside any other runtime.
        let thread = thread::spawn(move || {
            match Home::load(&home, false)
                .and_then(|home| Node::start_with(home, Some(Box::new(bot))))
            {
                Ok(_node) => drop((on_start.send(Ok(())), stopped.recv())),
                Err(error) => drop(on_start.send(Err(error))),
            }
        });
        let node = Self { stop, thread: Some(thread) };
        started.await?.map(|()| node)
    }
}

impl Drop for BotNode {
    fn drop(&mut self) {
        let _ = self.stop.send(());
        self.thread.take().map(thread::JoinHandle::join);
    }
}

impl Ordering for Bot {
    fn arrange(&mut self, view: ProposerView<'_>) -> Vec<Envelope> {
        // Its best guess at the state: it runs whatever it can read.
        let mut state = view.ledger.clone();
        view.unexecuted.iter().for_each(|block| foresee(&mut state, block));
        let mut room = view.max_envelopes - view.chosen.len();
        let mut block = Vec::new();
        for victim in view.chosen {
            let start = block.len();
            match self.plan(&state, &victim).filter(|_| room >= 2) {
                Some(swaps) => {
                    let mut nonce = state.account(&self.address()).nonce;
                    let [before, after] = swaps.map(|action| {
                        let expiry = view.time.block + Duration::from_secs(1);
                        let terms = Terms { nonce, fee: victim.terms().fee, expiry };
                        nonce = nonce.next();
                        self.sealer.seal(&self.key, terms, &action, view.time, &mut self.rng)
                    });
                    block.extend([before, victim, after]);
                    room -= 2;
                }
                None => block.push(victim),
            }
            foresee(&mut state, &block[start..]);
        }
        block
    }
}

impl Bot {
    /// The swaps to put before and after `victim`, if it is worth attacking.
    fn plan(&mut self, state: &Ledger, victim: &Envelope) -> Option<[Action; 2]> {
        let pool = state.reserves();
        let (sell, stake) = match read(victim).content {
            Content::Action(Action::Swap { sell, amount, min_out }) => {
                let funds = state.account(&self.address()).holding(sell);
                (sell, best_stake(pool, sell, amount, min_out, funds)?)
            }
            Content::Action(Action::Transfer { .. }) => return None,
            Content::Undecryptable | Content::Malformed => {
                (if self.rng.random() { Asset::Token } else { Asset::Gold }, BLIND_STAKE)
            }
        };
        let swap = |sell, amount| Action::Swap { sell, amount, min_out: Amount::ZERO };
        Some([swap(sell, stake), swap(sell.other(), pool.quote(sell, stake))])
    }

    fn address(&self) -> Address {
        Address(self.key.public_key())
    }
}

/// Takes the ciphertext for a plaintext, which it is only if the backend hides nothing.
fn read(envelope: &Envelope) -> Revealed {
    Revealed::new(envelope, Some(envelope.ciphertext()))
}

fn foresee(state: &mut Ledger, block: &[Envelope]) {
    state.execute(block.iter().map(read).collect());
}

/// The most that can go ahead of a swap which then still gets its minimum, if that pays.
fn best_stake(
    pool: Reserves,
    sell: Asset,
    amount: Amount,
    min_out: Amount,
    funds: Amount,
) -> Option<Amount> {
    let (mut fits, mut too_much) = (0, funds.0 + 1);
    while too_much - fits > 1 {
        let middle = fits.midpoint(too_much);
        if after(pool, sell, Amount(middle)).quote(sell, amount) >= min_out {
            fits = middle;
        } else {
            too_much = middle;
        }
    }
    let stake = Amount(fits);
    let returned =
        after(after(pool, sell, stake), sell, amount).quote(sell.other(), pool.quote(sell, stake));
    (returned > stake).then_some(stake)
}

fn after(pool: Reserves, sell: Asset, amount: Amount) -> Reserves {
    let (sold, bought) = (amount.0, pool.quote(sell, amount).0);
    let (tokens, gold) = match sell {
        Asset::Token => (pool.tokens.0 + sold, pool.gold.0 - bought),
        Asset::Gold => (pool.tokens.0 - bought, pool.gold.0 + sold),
    };
    Reserves { tokens: Amount(tokens), gold: Amount(gold) }
}
