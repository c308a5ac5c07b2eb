//! Linear maps as straight-line programs, which run forwards or transposed in any group.

use std::collections::HashMap;

use crate::curve::Rotate;

/// Gates name their operands by position in the program.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Gate {
    Input(usize),
    Sum(usize, usize),
    Difference(usize, usize),
    /// Doubles its operand this many times.
    Shift(usize, usize),
    /// Multiplies its operand by this power of x.
    Rotate(usize, usize),
}

impl Gate {
    fn map_operands(self, mut map: impl FnMut(usize) -> usize) -> Self {
        match self {
            Self::Input(_) => self,
            Self::Sum(a, b) => Self::Sum(map(a), map(b)),
            Self::Difference(a, b) => Self::Difference(map(a), map(b)),
            Self::Shift(a, bits) => Self::Shift(map(a), bits),
            Self::Rotate(a, power) => Self::Rotate(map(a), power),
        }
    }
}

/// A gate's value times a twelfth root of unity, which is applied only when a sum needs it.
#[derive(Clone, Copy)]
pub(super) struct Term {
    gate: usize,
    power: usize,
}

impl Term {
    pub fn rotated(self, power: usize) -> Self {
        Self { power: (self.power + power) % 12, ..self }
    }

    pub fn negated(self) -> Self {
        self.rotated(6)
    }
}

#[derive(Default)]
pub(super) struct Builder {
    gates: Vec<Gate>,
    positions: HashMap<Gate, usize>,
}

impl Builder {
    pub fn input(&mut self, index: usize) -> Term {
        Term { gate: self.push(Gate::Input(index)), power: 0 }
    }

    pub fn sum(&mut self, a: Term, b: Term) -> Term {
        let offset = (12 + b.power - a.power) % 12;
        let b = match offset % 6 {
            0 => b.gate,
            power => self.push(Gate::Rotate(b.gate, power)),
        };
        let gate = if offset < 6 { Gate::Sum(a.gate, b) } else { Gate::Difference(a.gate, b) };
        Term { gate: self.push(gate), ..a }
    }

    pub fn shift(&mut self, a: Term, bits: usize) -> Term {
        if bits == 0 { a } else { Term { gate: self.push(Gate::Shift(a.gate, bits)), ..a } }
    }

    /// Keeps the gates that `outputs` need. Each output is right up to a root of unity.
    pub fn finish(self, outputs: &[Term]) -> Circuit {
        let mut needed = vec![false; self.gates.len()];
        for output in outputs {
            needed[output.gate] = true;
        }
        for (position, gate) in self.gates.iter().enumerate().rev() {
            if needed[position] {
                gate.map_operands(|operand| {
                    needed[operand] = true;
                    operand
                });
            }
        }
        let (mut gates, mut moved_to) = (Vec::new(), Vec::new());
        for (gate, needed) in self.gates.iter().zip(needed) {
            moved_to.push(gates.len());
            if needed {
                gates.push(gate.map_operands(|operand| moved_to[operand]));
            }
        }
        Circuit { gates, outputs: outputs.iter().map(|output| moved_to[output.gate]).collect() }
    }

    fn push(&mut self, gate: Gate) -> usize {
        *self.positions.entry(gate).or_insert_with(|| {
            self.gates.push(gate);
            self.gates.len() - 1
        })
    }
}

pub(super) struct Circuit {
    gates: Vec<Gate>,
    outputs: Vec<usize>,
}

impl Circuit {
    pub fn gates(&self) -> &[Gate] {
        &self.gates
    }

    pub fn outputs(&self) -> usize {
        self.outputs.len()
    }

    pub fn run<G: Rotate>(&self, input: impl Fn(usize) -> G) -> Vec<G> {
        let mut values: Vec<G> = Vec::with_capacity(self.gates.len());
        for gate in &self.gates {
            values.push(match *gate {
                Gate::Input(index) => input(index),
                Gate::Sum(a, b) => values[a].plus(&values[b]),
                Gate::Difference(a, b) => values[a].plus(&values[b].negated()),
                Gate::Shift(a, bits) => shifted(&values[a], bits),
                Gate::Rotate(a, power) => values[a].rotated(power),
            });
        }
        self.outputs.iter().map(|&output| values[output]).collect()
    }

    /// Applies the transposed matrix by running the gates backwards (Tellegen's principle).
    /// Gives a value for each input that the circuit reads, with that input's index.
    pub fn run_transposed<G: Rotate>(&self, output: impl Fn(usize) -> G) -> Vec<(usize, Box<G>)> {
        // Boxed, because a pack of Fp12 is 6 KiB and few of them are live at once.
        let mut values: Vec<Option<Box<G>>> = vec![None; self.gates.len()];
        let add = |slot: &mut Option<Box<G>>, value: &G| match slot {
            Some(sum) => **sum = sum.plus(value),
            None => *slot = Some(Box::new(*value)),
        };
        for (index, &position) in self.outputs.iter().enumerate() {
            add(&mut values[position], &output(index));
        }
        let mut inputs = Vec::new();
        for (position, gate) in self.gates.iter().enumerate().rev() {
            let value = values[position].take().expect("every gate leads to an output");
            match *gate {
                Gate::Input(index) => inputs.push((index, value)),
                Gate::Sum(a, b) => {
                    add(&mut values[a], &value);
                    add(&mut values[b], &value);
                }
                Gate::Difference(a, b) => {
                    add(&mut values[a], &value);
                    add(&mut values[b], &value.negated());
                }
                Gate::Shift(a, bits) => add(&mut values[a], &shifted(&*value, bits)),
                Gate::Rotate(a, power) => add(&mut values[a], &value.rotated(power)),
            }
        }
        inputs
    }
}

fn shifted<G: Rotate>(value: &G, bits: usize) -> G {
    let mut value = value.doubled();
    for _ in 1..bits {
        value = value.doubled();
    }
    value
}
