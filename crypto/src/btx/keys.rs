//! What BTX publishes.

use blstrs::Scalar;
use serde::{Deserialize, Serialize};
use sotto_types::Blob;

use crate::{
    Setup, SetupError,
    common::{
        Audit, Encapsulation, Header, Holding, Relation, SECRET_WIDTH, Sender, ShareForm, keys,
    },
    curve::{Affine, FixedBase},
    kernel::{Fp, Fp12, Packed},
    payload::Pad,
    toeplitz::Table,
};

/// The dealer publishes a point for each slot and unit of weight. This many keep the key within
/// the codec's limit.
const MAX_COMMITMENTS: usize = 1 << 19;

pub(super) fn check_size(setup: &Setup) -> Result<(), SetupError> {
    let (weight, batch) = (setup.weights.total().0 as usize, setup.max_batch);
    if weight * batch > MAX_COMMITMENTS {
        return Err(SetupError::Parameter(format!(
            "btx needs the total weight ({weight}) times the largest batch ({batch}) to be at most \
             {MAX_COMMITMENTS}; lower one of them"
        )));
    }
    Ok(())
}

/// A unit holds a share of zero, and then shares of τ to τⁿ.
pub(super) fn share_form(setup: &Setup) -> ShareForm {
    let secrets = setup.max_batch + 1;
    ShareForm { secrets, max_rows: 1, holding: Holding::Weight, audit: Audit::Pairing }
}

pub(super) struct EncryptionKey {
    /// [τⁿ⁺¹] in the target group.
    pub element: Fp12<Fp>,
    pub relation: Relation,
}

impl EncryptionKey {
    pub fn encode(element: &Fp12<Fp>) -> Blob {
        keys::encode(&Blob::from(&element.to_bytes()[..]))
    }

    pub fn decode(setup: &Setup, bytes: &[u8]) -> Result<Self, SetupError> {
        let element = Fp12::from_bytes(&keys::decode::<Blob>(bytes)?)
            .filter(|element| *element != Fp12::blank())
            .ok_or(SetupError::Key("the encryption key does not generate the target group"))?;
        Ok(Self { element, relation: Relation::logarithm(keys::digest(setup, bytes)) })
    }

    pub fn sender(self) -> Sender<impl Encapsulation> {
        Sender::new(self.relation, Element(FixedBase::new(&self.element, SECRET_WIDTH)))
    }
}

struct Element(FixedBase<Fp12<Fp>>);

impl Encapsulation for Element {
    fn pads(&self, _: &Header, witnesses: &[Scalar], _: &[Affine<Fp>]) -> Vec<impl Pad> {
        vec![self.0.times(&witnesses[0])]
    }
}

/// The fixed side of the cross terms.
#[derive(Serialize, Deserialize)]
pub(super) struct Powers {
    /// h[−n − 1] to h[n − 1], with the identity for h[0].
    pub points: Blob,
    pub tables: Vec<Table>,
}
