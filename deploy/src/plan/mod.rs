//! A topology file, read and checked: the nodes and chains of a deployment.

mod file;
mod source;
mod words;

use std::{collections::BTreeMap, path::Path};

pub use file::Member;
use file::{File, Money, Tuning, Versioned};
use sotto_crypto::BackendSpec;
use sotto_ledger::{Address, Allocation, Amount, GenesisError, Parameters};
use sotto_types::{MAX_VALIDATORS, Weight};
use source::Source;
use toml::Spanned;
pub use words::{Name, Region};

use crate::{
    Rounded, Stakes,
    topology::{MAX_FOLLOWERS, POOL},
};

pub const EXAMPLE: &str = include_str!("../../topology.example.toml");
const FORMAT: u32 = 1;
const MAX_CHAINS: usize = 16;

pub struct Plan {
    pub source: Source,
    pub name: Name,
    pub chains: Vec<ChainPlan>,
    pub parameters: Parameters,
    /// With the pool, and without the faucets, whose keys are not made yet.
    pub accounts: Vec<Allocation>,
    /// The validators in order, then the followers.
    pub members: Vec<Member>,
    pub rounded: Rounded,
}

pub struct ChainPlan {
    /// The backend's name, with a number if an earlier chain has it too.
    pub name: String,
    pub backend: BackendSpec,
}

impl Plan {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let source = Source::read(path)?;
        let format = source.parse::<Versioned>()?.format.ok_or_else(|| {
            source.mistake(format!(
                "it must start with `format = {FORMAT}`; `sotto deploy example` prints a whole file"
            ))
        })?;
        if *format.get_ref() != FORMAT {
            return Err(source.blame(&format, format!("this program reads version {FORMAT}")));
        }
        let file: File = source.parse()?;
        check_members(&source, &file)?;
        Ok(Self {
            chains: chains(&source, &file)?,
            parameters: parameters(&source, file.parameters.as_ref())?,
            accounts: accounts(&source, &file)?,
            rounded: weights(&source, &file)?,
            name: file.name.unwrap_or_default(),
            members: file.validators.into_iter().chain(file.followers).collect(),
            source,
        })
    }

    pub fn validators(&self) -> &[Member] {
        &self.members[..self.rounded.weights.validators()]
    }

    pub fn is_validator(&self, member: usize) -> bool {
        member < self.validators().len()
    }

    /// How many validators may be down at once, whichever they are.
    pub fn spare_validators(&self) -> usize {
        let weights = &self.rounded.weights;
        let mut heaviest: Vec<_> = weights.iter().map(|(_, weight)| weight.0).collect();
        heaviest.sort_unstable_by(|a, b| b.cmp(a));
        let left = heaviest.into_iter().scan(weights.tolerated().0, |left, weight| {
            *left = left.checked_sub(weight)?;
            Some(())
        });
        left.count()
    }
}

fn check_members(source: &Source, file: &File) -> anyhow::Result<()> {
    let File { validators, followers, .. } = file;
    if validators.is_empty() {
        return Err(source.mistake("it needs at least one [[validators]] table"));
    }
    for (members, most) in [(validators, MAX_VALIDATORS), (followers, MAX_FOLLOWERS)] {
        if let Some(extra) = members.get(most) {
            return Err(source.blame(&extra.name, format!("this is one over the limit of {most}")));
        }
    }
    for follower in followers {
        if let Some(stake) = &follower.stake {
            return Err(source.blame(stake, "a follower has no stake"));
        } else if let Some(key) = &follower.key {
            return Err(source.blame(key, "a follower has no signing key"));
        }
    }
    check_distinct(source, validators.iter().chain(followers).map(|member| &member.name))?;
    check_addresses(source, validators.iter().filter_map(|member| member.key.as_ref()))
}

fn check_addresses<'a>(
    source: &Source,
    addresses: impl Iterator<Item = &'a Spanned<Address>> + Clone,
) -> anyhow::Result<()> {
    match addresses.clone().find(|address| *address.get_ref() == Address::POOL) {
        Some(pool) => Err(source.blame(pool, "this is the pool, whose reserves go under [pool]")),
        None => check_distinct(source, addresses),
    }
}

fn check_distinct<'a, T: Ord + 'a>(
    source: &Source,
    values: impl Iterator<Item = &'a Spanned<T>>,
) -> anyhow::Result<()> {
    let mut seen = BTreeMap::new();
    for value in values {
        if let Some(first) = seen.insert(value.get_ref(), value) {
            return Err(source.blame(value, format!("line {} has the same", source.line_of(first))));
        }
    }
    Ok(())
}

fn chains(source: &Source, file: &File) -> anyhow::Result<Vec<ChainPlan>> {
    let Some(backends) = &file.backends else {
        let backend = BackendSpec::default();
        return Ok(vec![ChainPlan { name: backend.name().into(), backend }]);
    };
    if !(1..=MAX_CHAINS).contains(&backends.get_ref().len()) {
        return Err(source.blame(backends, format!("list 1 to {MAX_CHAINS} backends")));
    }
    let mut chains: Vec<ChainPlan> = Vec::new();
    for entry in backends.get_ref() {
        let backend = entry.get_ref().parse::<BackendSpec>();
        let backend = backend.map_err(|error| source.blame(entry, error))?;
        if chains.iter().any(|chain| chain.backend == backend) {
            return Err(source.blame(entry, format!("{backend} is listed twice")));
        }
        let name = match chains.iter().filter(|c| c.backend.name() == backend.name()).count() {
            0 => backend.name().into(),
            earlier => format!("{}-{}", backend.name(), earlier + 1),
        };
        chains.push(ChainPlan { name, backend });
    }
    Ok(chains)
}

fn parameters(source: &Source, table: Option<&Spanned<Tuning>>) -> anyhow::Result<Parameters> {
    let default = Parameters::default();
    let Some(table) = table else { return Ok(default) };
    let given = table.get_ref();
    let or = |value: &Option<Spanned<u32>>, other| value.as_ref().map_or(other, |v| *v.get_ref());
    let block_interval_ms = or(&given.block_interval_ms, default.block_interval_ms);
    let idle_interval_ms =
        or(&given.idle_interval_ms, default.idle_interval_ms.max(block_interval_ms));
    let fitting_timeout_ms = default.round_timeout_ms.max(idle_interval_ms.saturating_mul(3));
    let parameters = Parameters {
        max_block_envelopes: or(&given.max_block_envelopes, default.max_block_envelopes),
        block_interval_ms,
        idle_interval_ms,
        round_timeout_ms: or(&given.round_timeout_ms, fitting_timeout_ms),
        min_fee: given.min_fee.map_or(default.min_fee, |fee| fee.0),
    };
    let Err(error) = parameters.validate() else { return Ok(parameters) };
    let culprit = match error {
        GenesisError::BlockSize(_) => &given.max_block_envelopes,
        _ if block_interval_ms == 0 => &given.block_interval_ms,
        _ if idle_interval_ms < block_interval_ms => &given.idle_interval_ms,
        _ => &given.round_timeout_ms,
    };
    Err(culprit.as_ref().map_or_else(|| source.blame(table, &error), |at| source.blame(at, &error)))
}

fn accounts(source: &Source, file: &File) -> anyhow::Result<Vec<Allocation>> {
    check_addresses(source, file.accounts.iter().map(|account| &account.address))?;
    let reserves = file.pool.iter().map(|pool| (Address::POOL, &pool.balance, Some(&pool.gold)));
    let accounts =
        file.accounts.iter().map(|a| (*a.address.get_ref(), &a.balance, a.gold.as_ref()));
    let holdings: Vec<_> = reserves.chain(accounts).collect();
    let faucets = file.validators.iter().chain(&file.followers).filter_map(|m| m.faucet.as_ref());

    let mut needed = file.pool.iter().flat_map(|p| [&p.balance, &p.gold]).chain(faucets.clone());
    if let Some(empty) = needed.find(|amount| amount.get_ref().0 == Amount::ZERO) {
        return Err(source.blame(empty, "it must be more than 0"));
    }
    let usual_pool = file.pool.is_none().then_some(POOL);
    let (tokens, gold) = usual_pool.map(|pool| (pool.balance, pool.gold)).unwrap_or_default();
    check_supply(source, tokens, holdings.iter().map(|(_, balance, _)| *balance).chain(faucets))?;
    check_supply(source, gold, holdings.iter().filter_map(|(_, _, gold)| *gold))?;
    let allocations = holdings.into_iter().map(|(address, balance, gold)| Allocation {
        address,
        balance: balance.get_ref().0,
        gold: gold.map_or(Amount::ZERO, |gold| gold.get_ref().0),
    });
    Ok(usual_pool.into_iter().chain(allocations).collect())
}

fn check_supply<'a>(
    source: &Source,
    mut total: Amount,
    amounts: impl Iterator<Item = &'a Spanned<Money>>,
) -> anyhow::Result<()> {
    for amount in amounts {
        let sum = total.checked_add(amount.get_ref().0);
        total = sum.ok_or_else(|| source.blame(amount, GenesisError::Supply))?;
    }
    Ok(())
}

fn weights(source: &Source, file: &File) -> anyhow::Result<Rounded> {
    let File { validators, total_weight, .. } = file;
    let is_staked = validators.iter().any(|validator| validator.stake.is_some());
    let stake = |validator: &Member| match &validator.stake {
        Some(stake) if (f64::MIN_POSITIVE..=1e100).contains(stake.get_ref()) => {
            Ok(*stake.get_ref())
        }
        Some(stake) => Err(source.blame(stake, "a stake is above 0, and at most 1e100")),
        None if is_staked => {
            Err(source.blame(&validator.name, "this validator needs a `stake`, as others have one"))
        }
        None => Ok(1.0),
    };
    let stakes = Stakes(validators.iter().map(stake).collect::<Result<_, _>>()?);
    let Some(total) = total_weight else { return stakes.round(validators.len(), None) };
    let rounded = stakes.round(validators.len(), Some(Weight(*total.get_ref())));
    rounded.map_err(|error| source.blame(total, error))
}
