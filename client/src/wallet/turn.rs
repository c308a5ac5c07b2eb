//! The one path by which every command seals and sends.
//!
//! An action gets one nonce, whatever any node says, so no answer and no change of node can make
//! it run twice. No request depends on the action: a transfer and a swap make the same ones.

use std::time::Duration;

use anyhow::Context;
use sotto_api::{Account, DropReason, ErrorCode, Status, Submission};
use sotto_crypto::BatchTime;
use sotto_ledger::{Action, Address, Amount, Envelope, Parameters, Reserves, Sealer, Terms};
use sotto_types::{Nonce, SigningKey, Timestamp};
use tokio::time::{Instant, sleep, timeout_at};

use super::{
    Wallet,
    args::{AccountRef, Offer},
    fee::Fees,
    follow::{Ending, Follower, Goal, Watch, follow_all},
    outbox::{Entry, Outbox},
    prompt,
    veil::Veil,
};
use crate::{Client, ClientError, Exit, output::note};

const RETRY: Duration = Duration::from_millis(250);

/// An unlocked key.
pub(super) struct Payer {
    pub address: Address,
    pub veil: Veil,
    key: SigningKey,
}

/// A key's turn to send: the outbox's lock, which keeps its nonces, and one node's view.
pub(super) struct Turn<'a> {
    wallet: &'a Wallet,
    payer: &'a Payer,
    sealer: Sealer,
    pub outbox: Outbox,
    pub view: View,
}

pub(super) struct View {
    node: Client,
    status: Status,
    pub account: Account,
    pub reserves: Reserves,
    pub fees: Fees,
}

pub(super) struct Draft {
    pub action: Action,
    pub terms: Terms,
}

/// What became of a draft. An error is a refusal for good.
pub(super) type Fate = Result<Ending, ClientError>;

impl Wallet {
    /// Asks for the key's password, and then finds a node.
    pub(super) async fn payer(&self, account: &AccountRef) -> anyhow::Result<Payer> {
        let (name, locked) = self.own_key(account)?;
        let key = locked.unlock(&prompt::password(&name)?)?;
        let backend = &self.nodes.connect().await?.backend;
        if !backend.backend().conceals() {
            note(format!(
                "warning: this chain's backend, {backend}, hides nothing: anyone can read a \
                 transaction while it is pending"
            ));
        }
        Ok(Payer { address: locked.address, veil: Veil::of(&key), key })
    }

    pub(super) async fn turn<'a>(
        &'a self,
        payer: &'a Payer,
        deadline: Instant,
    ) -> anyhow::Result<Turn<'a>> {
        before_sending(deadline, async {
            let spec = self.nodes.connect().await?;
            let sealer = spec.sealer()?;
            let mut outbox = Outbox::lock(&self.home, sealer.chain, payer.address).await?;
            let look = async |node: &Client| View::ask(node, payer.address, spec.parameters).await;
            let view = self.nodes.ask(look).await?;
            outbox.prune(view.account.nonce, view.status.committed_time);
            Ok(Turn { wallet: self, payer, sealer, outbox, view })
        })
        .await
    }
}

impl View {
    async fn ask(node: &Client, sender: Address, chain: Parameters) -> Result<Self, ClientError> {
        let (status, account, pool, fees) = tokio::try_join!(
            node.status(),
            node.account(sender),
            node.account(Address::POOL),
            Fees::ask(node, chain)
        )?;
        Ok(Self { node: node.clone(), status, account, reserves: pool.into(), fees })
    }

    fn time(&self) -> BatchTime {
        self.status.sealing_time(Timestamp::now())
    }

    /// The fee that the user chose, or else the suggested one.
    pub fn fee(&self, chosen: Option<Amount>) -> Amount {
        chosen.unwrap_or_else(|| {
            self.fees.warn_if_capped();
            self.fees.suggested
        })
    }
}

impl Turn<'_> {
    /// The terms of the key's next transaction.
    pub async fn next_terms(&self, offer: Offer, deadline: Instant) -> anyhow::Result<Terms> {
        let nonce = before_sending(deadline, self.first_free_nonce()).await?;
        // The latest block of a chain that has just resumed may be days old.
        let now = self.view.status.committed_time.max(Timestamp::now());
        let expiry = now + Duration::from_secs(offer.expires_in);
        Ok(Terms { nonce, fee: self.view.fee(offer.fee), expiry })
    }

    /// Whether the chain's ciphertexts expire by themselves, within moments.
    pub fn is_perishable(&self) -> bool {
        self.sealer.encryptor.expiry(self.view.time()) < Timestamp::NEVER
    }

    pub fn seal(&self, draft: &Draft) -> Envelope {
        let time = self.view.time();
        let expiry = draft.terms.expiry.min(self.sealer.encryptor.expiry(time));
        let terms = Terms { expiry, ..draft.terms };
        self.sealer.seal(&self.payer.key, terms, &draft.action, time, &mut rand::rng())
    }

    /// Sends `draft` alone. `record` is given each envelope before it leaves.
    pub async fn dispatch_one(
        self,
        draft: Draft,
        watch: Watch,
        mut record: impl FnMut(&Envelope) -> anyhow::Result<()>,
    ) -> anyhow::Result<Ending> {
        let mut fates = self.dispatch(&[draft], watch, |_, sealed| record(&sealed[0])).await?;
        Ok(fates.remove(0)?)
    }

    /// Sends `drafts`, whose nonces run on and whose expiry is the same, and gives the fate of
    /// each. Before envelopes leave, `record` is given them and the index of the first one's draft.
    pub async fn dispatch(
        mut self,
        drafts: &[Draft],
        watch: Watch,
        mut record: impl FnMut(usize, &[Envelope]) -> anyhow::Result<()>,
    ) -> anyhow::Result<Vec<Fate>> {
        let mut fates = Vec::new();
        while let rest @ [first, ..] = &drafts[fates.len()..] {
            let envelopes: Vec<_> = rest.iter().map(|draft| self.seal(draft)).collect();
            let may_outlive_envelope = envelopes[0].terms().expiry < first.terms.expiry;
            record(fates.len(), &envelopes)?;
            let followers = self.deliver(rest, envelopes, watch.deadline).await?;
            let wallet = self.wallet;
            let follow = follow_all(
                followers.into_iter().map(|sent| {
                    sent.map(|(envelope, accepted)| Follower::of_own(wallet, envelope, accepted))
                }),
                watch,
            );
            if !may_outlive_envelope {
                drop(self);
                fates.extend(follow.await);
                break;
            }

            // Some schemes' ciphertexts last for moments. The lock keeps the nonces for another try.
            if watch.goal == Goal::Accepted {
                note(
                    "warning: this chain's envelopes expire within moments, and with --no-wait \
                      none is sealed again",
                );
            }
            fates.extend(follow.await);
            let expired = fates.iter().rev().take_while(|fate| has_expired(fate)).count();
            if expired == 0 || !self.refresh(first.terms.expiry, watch.deadline).await {
                break;
            }
            fates.truncate(fates.len() - expired);
            watch.tell("expired    unopened, so it is sealed again");
        }
        Ok(fates)
    }

    /// Steps over the wallet's earlier envelopes that the node lacks, and hands them to it.
    async fn first_free_nonce(&self) -> anyhow::Result<Nonce> {
        let mut nonce = self.view.account.next_nonce;
        while let Some(earlier) = self.outbox.get(nonce) {
            let reply = self.wallet.nodes.ask(async |node| node.submit(earlier).await).await;
            let code = |error: &anyhow::Error| error.downcast_ref().and_then(ClientError::code);
            match reply.map_err(|error| (code(&error), error)) {
                Ok(()) | Err((Some(ErrorCode::NonceUsed | ErrorCode::FeeTooLow), _)) => {
                    nonce = nonce.next();
                }
                Err((Some(ErrorCode::Expired), _)) => break,
                Err((Some(code), _)) if code.is_push_back() => sleep(RETRY).await,
                Err((_, error)) => {
                    let id = earlier.id();
                    return Err(error)
                        .context(format!("the earlier transaction {id} must go first"));
                }
            }
        }
        Ok(nonce)
    }

    /// Gives each envelope back with whether the node said that it holds it. After `false` it may,
    /// or may later take it. Only one node is asked: a second might refuse what the first has run.
    async fn deliver(
        &mut self,
        drafts: &[Draft],
        envelopes: Vec<Envelope>,
        deadline: Instant,
    ) -> anyhow::Result<Vec<Result<(Envelope, bool), ClientError>>> {
        let hide = |(draft, envelope): (&Draft, &Envelope)| {
            let action = self.payer.veil.hide(envelope.id(), &draft.action)?;
            anyhow::Ok(Entry { envelope: envelope.clone(), action })
        };
        let entries: Vec<_> = drafts.iter().zip(&envelopes).map(hide).collect::<Result<_, _>>()?;
        let submissions: Vec<_> = envelopes.iter().map(Submission::from).collect();
        let node = &self.view.node;
        let reply = timeout_at(deadline, node.submit_all(&submissions)).await;
        let reply =
            reply.unwrap_or_else(|_| Err(ClientError::TimedOut { rpc: node.rpc().clone() }));

        let (mut sent, mut kept) = (Vec::new(), Vec::new());
        for (index, entry) in entries.into_iter().enumerate() {
            let verdict = (reply.as_ref().map_err(Clone::clone))
                .and_then(|all| all[index].clone().into_result().map_err(ClientError::Refused));
            match verdict {
                Err(refusal)
                    if refusal.is_final() && refusal.code() != Some(ErrorCode::Expired) =>
                {
                    sent.push(Err(refusal));
                }
                verdict => {
                    sent.push(Ok((entry.envelope.clone(), verdict.is_ok())));
                    kept.push(entry);
                }
            }
        }
        if let Err(error) = self.outbox.add(kept) {
            // They are on their way, and an exit code must not say otherwise.
            note(format!("warning: {error:#}"));
        }
        Ok(sent)
    }

    /// Reads the chain's time again, and says whether `expiry` is still ahead.
    async fn refresh(&mut self, expiry: Timestamp, deadline: Instant) -> bool {
        let look = async |node: &Client| Ok((node.clone(), node.status().await?));
        let Ok(Ok(fresh)) = timeout_at(deadline, self.wallet.nodes.ask(look)).await else {
            return false;
        };
        (self.view.node, self.view.status) = fresh;
        self.view.status.committed_time < expiry
    }
}

fn has_expired(fate: &Fate) -> bool {
    fate.as_ref().is_ok_and(|ending| ending.transaction.reason == Some(DropReason::Expired))
}

async fn before_sending<T>(
    deadline: Instant,
    work: impl Future<Output = anyhow::Result<T>>,
) -> anyhow::Result<T> {
    let finished = timeout_at(deadline, work).await;
    finished.map_err(|_| Exit::TimedOut.because("timed out before the transaction was sent"))?
}
