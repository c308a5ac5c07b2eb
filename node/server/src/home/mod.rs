//! A node's home: the folder with its configuration, genesis, keys and data.

mod config;
mod keys;

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, ensure};
pub use config::{CONFIG_FORMAT, Config, HostPort, Listen, NotHostPort, PeerConfig};
use serde::Deserialize;
use sotto_crypto::{Decryptor, SecretKey, Sharer};
use sotto_ledger::{GENESIS_FORMAT, Genesis};
pub use sotto_storage::JOURNAL_FILE;
use sotto_storage::{DataFolder, Journal};
use sotto_types::{
    Blob, Signer, SigningKey, ValidatorId,
    file::{self, Access},
};
use zeroize::Zeroizing;

pub const CONFIG_FILE: &str = "config.toml";
pub const GENESIS_FILE: &str = "genesis.json";
pub const DECRYPTION_KEY_FILE: &str = keys::DECRYPTION.name;
pub const SIGNING_KEY_FILE: &str = keys::SIGNING.name;
pub const SECRET_FILES: [&str; 3] = [SIGNING_KEY_FILE, keys::SHARE.name, keys::FAUCET.name];
/// The folder of all that a node writes.
pub const DATA_FOLDER: &str = "data";
const FILES: [&str; 6] = [
    CONFIG_FILE,
    GENESIS_FILE,
    keys::DECRYPTION.name,
    keys::SIGNING.name,
    keys::SHARE.name,
    keys::FAUCET.name,
];

/// What goes into a new home.
#[derive(Clone, Copy)]
pub struct NewHome<'a> {
    pub config: &'a Config,
    pub genesis: &'a Genesis,
    pub decryption_key: &'a Blob,
    /// The signing key and the key share. A follower has none.
    pub validator: Option<(&'a SigningKey, &'a SecretKey)>,
    /// The key of a funded account, which no other node or wallet uses.
    pub faucet: Option<&'a SigningKey>,
}

/// A home that has been read, and whose parts belong together.
pub struct Home {
    pub path: PathBuf,
    pub config: Config,
    pub genesis: Genesis,
    pub decryptor: Arc<dyn Decryptor>,
    /// `None` on a follower.
    pub validator: Option<ValidatorKeys>,
    pub faucet: Option<SigningKey>,
}

pub struct ValidatorKeys {
    pub id: ValidatorId,
    pub signing: SigningKey,
    pub sharer: Arc<dyn Sharer>,
}

/// Makes a home at `path`. It overwrites nothing.
pub fn create(path: &Path, new: NewHome<'_>) -> anyhow::Result<()> {
    ensure!(is_vacant(path), "{} already holds a node", path.display());
    Journal::create(&DataFolder::lock(&path.join(DATA_FOLDER))?, new.genesis.chain.id())?;
    let write_text = |name, text: String| {
        let path = path.join(name);
        file::create(&path, text.as_bytes(), Access::Public).with_context(|| cannot_write(&path))
    };
    write_text(GENESIS_FILE, serde_json::to_string_pretty(new.genesis)? + "\n")?;
    keys::DECRYPTION.write_public(path, new.decryption_key)?;
    if let Some((signing, share)) = new.validator {
        write_signing_key(path, signing)?;
        write_share(path, share)?;
    }
    if let Some(faucet) = new.faucet {
        keys::FAUCET.write_secret(path, faucet.seed())?;
    }
    // Last, so that a home with a configuration is a whole one.
    write_text(CONFIG_FILE, toml::to_string(new.config)?)
}

/// An operator may make this key, apart from the rest of the home. It overwrites nothing.
pub fn write_signing_key(folder: &Path, key: &SigningKey) -> anyhow::Result<()> {
    keys::SIGNING.write_secret(folder, key.seed())
}

pub fn read_signing_key(folder: &Path) -> anyhow::Result<SigningKey> {
    keys::SIGNING.read_signing_key(folder)
}

pub fn write_share(home: &Path, share: &SecretKey) -> anyhow::Result<()> {
    keys::SHARE.write_secret(home, &share.0)
}

/// Whether `path` holds no part of a node. It may hold other files.
pub fn is_vacant(path: &Path) -> bool {
    FILES.iter().chain([&DATA_FOLDER]).all(|name| !path.join(name).exists())
}

/// Deletes a stopped node's keys and data, and nothing else: a wallet may share the folder.
pub fn remove(path: &Path) -> anyhow::Result<()> {
    let data = path.join(DATA_FOLDER);
    let _lock = DataFolder::lock(&data)?;
    let cannot_delete = |path: &Path| format!("cannot delete {}", path.display());
    for file in FILES.iter().map(|name| path.join(name)).filter(|file| file.exists()) {
        fs::remove_file(&file).with_context(|| cannot_delete(&file))?;
    }
    fs::remove_dir_all(&data).with_context(|| cannot_delete(&data))
}

pub fn read_config(home: &Path) -> anyhow::Result<Config> {
    read(&home.join(CONFIG_FILE), |bytes| Config::parse(text(bytes)?))
}

pub fn read_genesis(home: &Path) -> anyhow::Result<Genesis> {
    read(&home.join(GENESIS_FILE), parse_genesis)
}

/// Reads and validates the contents of `genesis.json`.
pub fn parse_genesis(bytes: &[u8]) -> anyhow::Result<Genesis> {
    let text = text(bytes)?;
    let Versioned { format } = serde_json::from_str(text)?;
    check_format(format, GENESIS_FORMAT)?;
    let genesis: Genesis = serde_json::from_str(text)?;
    genesis.validate()?;
    Ok(genesis)
}

impl Home {
    /// With `follow`, a validator's keys are left unread.
    pub fn load(path: &Path, follow: bool) -> anyhow::Result<Self> {
        ensure!(
            path.join(CONFIG_FILE).exists(),
            "{} is not a node's home: it has no {CONFIG_FILE} (`sotto deploy` and `sotto testnet` \
             make homes)",
            path.display()
        );
        let (config, genesis) = (read_config(path)?, read_genesis(path)?);
        let validators = genesis.chain.validators.len();
        config.check_peers(validators).with_context(|| cannot_use(&path.join(CONFIG_FILE)))?;
        let decryptor = (genesis.chain.decryptor(&keys::DECRYPTION.read_public(path)?))
            .with_context(|| cannot_use(&path.join(keys::DECRYPTION.name)))?;

        let has = |file: keys::KeyFile| path.join(file.name).exists();
        let is_validator = !follow && (has(keys::SIGNING) || has(keys::SHARE));
        let validator = is_validator.then(|| ValidatorKeys::load(path, &genesis, &*decryptor));
        let faucet = has(keys::FAUCET).then(|| keys::FAUCET.read_signing_key(path));
        let (validator, faucet) = (validator.transpose()?, faucet.transpose()?);
        Ok(Self { path: path.into(), config, genesis, decryptor, validator, faucet })
    }
}

impl ValidatorKeys {
    fn load(home: &Path, genesis: &Genesis, decryptor: &dyn Decryptor) -> anyhow::Result<Self> {
        let signing = read_signing_key(home)?;
        let key = signing.public_key();
        let (id, _) = ((0..).map(ValidatorId).zip(&genesis.chain.validators))
            .find(|(_, validator)| validator.key == key)
            .with_context(|| format!("no validator in {GENESIS_FILE} has its public key, {key}"))
            .with_context(|| cannot_use(&home.join(keys::SIGNING.name)))?;
        let sharer = (decryptor.sharer(id, &SecretKey(keys::SHARE.read_secret(home)?)))
            .with_context(|| format!("it is not the share of validator {id} of this chain"))
            .with_context(|| cannot_use(&home.join(keys::SHARE.name)))?;
        Ok(Self { id, signing, sharer })
    }
}

/// Read before the rest of a file, whose shape depends on it.
#[derive(Deserialize)]
struct Versioned {
    format: u32,
}

fn check_format(found: u32, known: u32) -> anyhow::Result<()> {
    ensure!(found == known, "it has format version {found}; this program reads version {known}");
    Ok(())
}

fn read<T>(path: &Path, parse: impl FnOnce(&[u8]) -> anyhow::Result<T>) -> anyhow::Result<T> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    parse(&Zeroizing::new(bytes)).with_context(|| cannot_use(path))
}

fn text(bytes: &[u8]) -> anyhow::Result<&str> {
    let text = str::from_utf8(bytes).context("it is not UTF-8 text; save it as UTF-8")?;
    Ok(text.trim_start_matches('\u{feff}'))
}

fn cannot_use(path: &Path) -> String {
    format!("cannot use {}", path.display())
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
