//! What the test suites share.

use std::{cell::Cell, mem::transmute, ops::Range, sync::Arc};

use blst::blst_fp12;
use blstrs::{G1Affine, G1Projective, G2Affine, G2Projective, Gt, Scalar};
use group::Group;
use rand::{SeedableRng, rngs::StdRng};
use sotto_types::{BlockId, ValidatorId, Weight, Weights};

use crate::{
    BackendSpec, Batch, BatchKey, BatchTime, Cancel, CombineError, Context, Dealt, Decryptor,
    Encryptor, Flaw, KernelChoice, Labelled, Opened, Precomputed, Setup, Share,
    curve::{Affine, G1_BYTES},
    kernel::{Fp, Fp12},
    scalars::random_scalar,
    shamir::lagrange_coefficients,
};

thread_local! {
    /// Overrides `SOTTO_KERNEL` for backends that this thread loads.
    pub static FORCED_KERNEL: Cell<Option<KernelChoice>> = const { Cell::new(None) };
}

/// Declares tests that run, with `K` as the kernel, on blst, on the model of the vector lanes,
/// and on the real lanes where the processor has them.
macro_rules! kernel_tests {
    ($(fn $name:ident<$kernel:ident>() $body:block)*) => {$(
        #[test]
        fn $name() {
            fn run<$kernel: $crate::kernel::Kernel>() $body
            for choice in $crate::KernelChoice::available() {
                println!("on {choice}");
                $crate::kernel::with_kernel!(choice, Chosen => run::<Chosen>());
            }
        }
    )*};
}
pub(crate) use kernel_tests;

pub fn seeded(seed: u64) -> StdRng {
    StdRng::seed_from_u64(seed)
}

pub fn scalars(count: usize, seed: u64) -> Vec<Scalar> {
    let mut rng = seeded(seed);
    (0..count).map(|_| random_scalar(&mut rng)).collect()
}

pub fn g1(logarithm: Scalar) -> Affine<Fp> {
    Affine::from(&G1Affine::from(G1Projective::generator() * logarithm))
}

pub fn g2(logarithm: Scalar) -> G2Affine {
    (G2Projective::generator() * logarithm).into()
}

pub fn gt(logarithm: Scalar) -> Fp12<Fp> {
    from_gt(Gt::generator() * logarithm)
}

/// The value at zero of the polynomial of least degree through the shares of `units`.
pub fn interpolate(units: Range<usize>, share: impl Fn(usize) -> Scalar) -> Scalar {
    let coefficients = lagrange_coefficients(&units.clone().collect::<Vec<_>>());
    units.zip(coefficients).map(|(unit, coefficient)| share(unit) * coefficient).sum()
}

pub fn from_gt(element: Gt) -> Fp12<Fp> {
    // SAFETY: `Gt` is a transparent wrapper of blst's type.
    Fp12::from_blst(&unsafe { transmute::<Gt, blst_fp12>(element) })
}

/// The first encoding with a small nonzero abscissa that is on the curve (and then far from G1),
/// or off it.
pub fn stray_point(on_curve: bool) -> [u8; G1_BYTES] {
    let encodings = (1..).map(|x| {
        let mut encoding = [0; G1_BYTES];
        (encoding[0], encoding[G1_BYTES - 1]) = (0x80, x);
        encoding
    });
    let mut encodings = encodings.take(100);
    let is_on_curve =
        |encoding: &_| bool::from(G1Affine::from_compressed_unchecked(encoding).is_some());
    encodings.find(|encoding| is_on_curve(encoding) == on_curve).unwrap()
}

/// A dealt committee, loaded on one kernel.
pub struct Chain {
    pub setup: Setup,
    pub keys: Arc<Dealt>,
    pub encryptor: Arc<dyn Encryptor>,
    pub node: Arc<dyn Decryptor>,
    pub kernel: KernelChoice,
}

impl Chain {
    pub fn on_every_kernel(
        backend: BackendSpec,
        weights: &[u32],
        max_batch: usize,
    ) -> impl Iterator<Item = Self> {
        let weights = Weights::new(weights.iter().copied().map(Weight).collect()).unwrap();
        let setup = Setup { backend, weights, max_batch };
        let keys = Arc::new(setup.deal(&mut seeded(1)).unwrap());
        KernelChoice::available().map(move |kernel| {
            println!("{} on {kernel}", setup.backend);
            FORCED_KERNEL.set(Some(kernel));
            Self {
                encryptor: setup.encryptor(&keys.encryption_key).unwrap(),
                node: setup.decryptor(&keys.decryption_key).unwrap(),
                setup: setup.clone(),
                keys: keys.clone(),
                kernel,
            }
        })
    }

    /// The model of the lanes is ten times slower than blst, too slow for some tests.
    pub fn is_quick(&self) -> bool {
        self.kernel.name() != "model"
    }

    /// Lengths vary, and message 0 is empty.
    pub fn message(index: usize) -> Vec<u8> {
        format!("message {index};").repeat(index % 5).into_bytes()
    }

    pub fn seal(&self, index: usize) -> Labelled {
        self.seal_at(index, index)
    }

    /// At an index that follows from `number` by chance.
    pub fn seal_flawed(&self, number: usize, flaw: Flaw) -> Option<Labelled> {
        let (label, message, rng) =
            (number.to_le_bytes(), Self::message(number), &mut seeded(number as u64));
        let bytes =
            self.encryptor.encrypt_flawed(&label, &message, BatchTime::default(), flaw, rng)?;
        Some(Labelled { label: label[..].into(), bytes: bytes.into() })
    }

    /// With the indices that a wallet would pick.
    pub fn seal_anywhere(&self, index: usize) -> Labelled {
        let (label, rng) = (index.to_le_bytes(), &mut seeded(index as u64));
        let bytes =
            self.encryptor.encrypt(&label, &Self::message(index), BatchTime::default(), rng);
        Labelled { label: label[..].into(), bytes: bytes.into() }
    }

    /// Message `number`, at the index that its sender wants.
    pub fn seal_at(&self, number: usize, index: usize) -> Labelled {
        let (label, message, rng) =
            (number.to_le_bytes(), Self::message(number), &mut seeded(number as u64));
        let bytes = self.encryptor.encrypt_at(&label, &message, BatchTime::default(), index, rng);
        Labelled { label: label[..].into(), bytes: bytes.into() }
    }

    /// A time at which a block can hold what the methods above seal.
    pub fn time(&self) -> BatchTime {
        BatchTime { block: self.encryptor.expiry(BatchTime::default()), ..BatchTime::default() }
    }

    /// Which of `sealed` the batch rules take, one after another.
    pub fn taken(&self, time: BatchTime, sealed: &[Labelled]) -> Vec<bool> {
        let mut rules = self.node.batch_rules(time);
        self.node
            .verify(sealed)
            .into_iter()
            .map(|verdict| rules.try_add(&verdict.unwrap()))
            .collect()
    }

    pub fn block(&self, id: u8, sealed: &[Labelled]) -> Block<'_> {
        let ciphertexts: Vec<_> =
            self.node.verify(sealed).into_iter().map(Result::unwrap).collect();
        let mut rules = self.node.batch_rules(self.time());
        assert!(ciphertexts.iter().all(|ciphertext| rules.try_add(ciphertext)));
        let context = Context { block: BlockId([id; 32]), ..Context::default() };
        let batch = Batch { context, time: self.time(), ciphertexts };
        let precomputed = self.node.precompute(&batch, &Cancel::default()).unwrap();
        Block { chain: self, batch, precomputed }
    }

    /// A block of messages 0 to `size` − 1.
    pub fn block_of(&self, id: u8, size: usize) -> Block<'_> {
        self.block(id, &(0..size).map(|index| self.seal(index)).collect::<Vec<_>>())
    }
}

pub struct Block<'a> {
    pub chain: &'a Chain,
    pub batch: Batch,
    pub precomputed: Precomputed,
}

impl Block<'_> {
    pub fn shares(&self, validators: impl IntoIterator<Item = u16>) -> Vec<(ValidatorId, Share)> {
        let share = |validator: ValidatorId| {
            let secret = &self.chain.keys.secret_keys[validator.index()];
            (validator, self.chain.node.sharer(validator, secret).unwrap().share(&self.batch))
        };
        validators.into_iter().map(ValidatorId).map(share).collect()
    }

    pub fn combine(&self, shares: &[(ValidatorId, Share)]) -> Result<BatchKey, CombineError> {
        self.chain.node.combine(&self.batch, &self.precomputed, shares)
    }

    pub fn open_with(&self, shares: &[(ValidatorId, Share)]) -> Result<Opened, CombineError> {
        Ok(self.chain.node.open(&self.batch, &self.precomputed, &self.combine(shares)?))
    }

    /// With everyone's shares.
    pub fn open(&self) -> Opened {
        self.open_with(&self.shares(0..self.chain.setup.weights.validators() as u16)).unwrap()
    }
}

/// The plaintexts of [`Chain::block_of`].
pub fn messages(size: usize) -> Vec<Option<Vec<u8>>> {
    (0..size).map(|index| Some(Chain::message(index))).collect()
}
