//! The arguments to try: all of them, a sample, or those that a solver found.

use castopt_ir::{Constant, DataLayout, Float, FloatFormat, Function, Int, Op, Scalar, Type};
use fastrand::Rng;

use crate::interpret::{ARGUMENT_SIZE, argument_object};
use crate::lane::{Lane, Tag};
use crate::{sample, shape};

/// Undef is tried in lanes up to this width, where every choice for it can be searched.
const UNDEF_BITS: u32 = 8;
/// At most this many pointer lanes have an object of their own.
const MAX_OBJECTS: u32 = 32;

/// The inputs of a function, as flat lists of lanes.
pub(super) struct Inputs<'a> {
    layout: &'a DataLayout,
    types: Vec<Type>,
    /// For each distinct type, its edge values.
    edges: Vec<(Type, Vec<Scalar>)>,
    /// The numbers that the functions mention, since their behaviour changes around those.
    constants: Vec<&'a Scalar>,
    /// The formats that the functions round to.
    roundings: Vec<FloatFormat>,
}

impl<'a> Inputs<'a> {
    pub fn new(layout: &'a DataLayout, types: Vec<Type>, functions: [&'a Function; 2]) -> Self {
        let mut edges: Vec<(Type, Vec<Scalar>)> = Vec::new();
        for &ty in &types {
            if edges.iter().all(|(known, _)| *known != ty) {
                edges.push((ty, sample::edges(layout, ty)));
            }
        }
        let constants = functions.into_iter().flat_map(|function| {
            let operands = function.all_insts().flat_map(|inst| function.operands(inst));
            operands.filter_map(|&value| function.constant(value).and_then(Constant::scalars))
        });
        let roundings = functions.into_iter().flat_map(|function| {
            let insts = function.all_insts().map(|inst| function.inst(inst));
            let casts =
                insts.filter(|inst| matches!(inst.op, Op::FPTrunc | Op::UIToFP | Op::SIToFP));
            casts.filter_map(|inst| inst.ty.float_format()).filter(|format| format.is_ieee())
        });
        Self {
            layout,
            types,
            edges,
            constants: constants.flatten().collect(),
            roundings: roundings.collect(),
        }
    }

    fn width(&self, ty: Type) -> u32 {
        shape::lane_width(self.layout, ty)
    }

    /// How many inputs there are, when each lane is a value or poison.
    pub fn count(&self) -> Option<u64> {
        let values = |ty| 1u64.checked_shl(self.width(ty));
        self.types.iter().try_fold(1u64, |count, &ty| count.checked_mul(values(ty)? + 1))
    }

    /// Sets `lanes` to the input with this index, which is under [`Inputs::count`].
    pub fn nth(&self, mut index: u64, lanes: &mut Vec<Lane>) {
        lanes.clear();
        for &ty in &self.types {
            let width = self.width(ty);
            let digit = index % ((1 << width) + 1);
            index /= (1 << width) + 1;
            let value = Scalar::from_bits(ty, Int::new(width, digit.into()));
            lanes.push(if digit >> width == 0 { value.into() } else { Lane::POISON });
        }
    }

    /// The input of a solver's model: for each lane, whether it is poison and its bits.
    pub fn decode(&self, values: &[Int]) -> Vec<Lane> {
        let lane = |(&ty, pair): (&Type, &[Int])| match pair[0].is_zero() {
            true => Scalar::from_bits(ty, pair[1].clone()).into(),
            false => Lane::POISON,
        };
        self.types.iter().zip(values.chunks_exact(2)).map(lane).collect()
    }

    /// Every third round walks through the edges of the first lanes; the others are random.
    pub fn sample(&self, rng: &mut Rng, round: u32) -> Vec<Lane> {
        let (mut lanes, mut walk, mut objects) = (Vec::<Lane>::new(), round as usize / 3, 0);
        let poison_odds = 8 * self.types.len().max(2);
        for (index, &ty) in self.types.iter().enumerate() {
            let (_, edges) =
                self.edges.iter().find(|(known, _)| *known == ty).expect("all are listed");
            let earlier = rng.usize(..=index);
            let lane = match rng.u8(..16) {
                _ if round > 2 && rng.usize(..poison_odds) == 0 => Lane::POISON,
                _ if let Some(pointer) = self.pointer(rng, ty, &mut objects) => pointer,
                _ if round.is_multiple_of(3) && index < 2 => {
                    let edge = &edges[walk % edges.len()];
                    walk /= edges.len();
                    edge.clone().into()
                }
                0 | 1 if earlier < index && self.types[earlier] == ty => lanes[earlier].clone(),
                2..5 => edges[rng.usize(..edges.len())].clone().into(),
                5..8 if let Some(scalar) = self.near_constant(rng, ty) => scalar.into(),
                8..12 if let Some(scalar) = self.near_tie(rng, ty) => scalar.into(),
                _ => sample::random(rng, self.layout, ty).into(),
            };
            lanes.push(lane);
        }
        lanes
    }

    /// Mostly, for a pointer type, a pointer into its own object or that of an earlier argument.
    fn pointer(&self, rng: &mut Rng, ty: Type, objects: &mut u32) -> Option<Lane> {
        let spec = self.layout.pointer(ty.address_space()?);
        let own = (*objects).min(MAX_OBJECTS - 1);
        *objects += 1;
        let (object, offset) = match rng.u8(..16) {
            _ if spec.index_bits < 16 => return None,
            0..3 => return None,
            3..5 => (rng.u32(..=own), ARGUMENT_SIZE / 2),
            5 => (rng.u32(..=own), ARGUMENT_SIZE / 2 + (1 << rng.u32(..5))),
            6 | 7 => (own, 0),
            8 => (own, ARGUMENT_SIZE),
            _ => (own, ARGUMENT_SIZE / 2),
        };
        let address = Int::new(spec.bits, (argument_object(object).start + offset).into());
        Some(Lane { scalar: address.into(), tag: Tag::Argument(object) })
    }

    fn near_tie(&self, rng: &mut Rng, ty: Type) -> Option<Scalar> {
        let narrow = *rng.choice(&self.roundings)?;
        sample::near_tie_of(rng, ty, narrow)
    }

    fn near_constant(&self, rng: &mut Rng, ty: Type) -> Option<Scalar> {
        let (width, step) = (self.width(ty), rng.i128(-1..=1));
        let bits = match (rng.choice(&self.constants)?, ty.float_format()) {
            (Scalar::Int(int), None) => int.resize(width, rng.bool()),
            (Scalar::Float(x), None) => x.to_int(width + 1, true)?.0.trunc(width),
            (Scalar::Int(int), Some(format)) => {
                Float::from_int(format, int, true).0.to_bit_pattern()
            }
            (Scalar::Float(x), Some(format)) => x.convert(format).0.to_bit_pattern(),
            _ => return None,
        };
        let near = Scalar::from_bits(ty, bits + Int::signed(width, step));
        near.float().is_none_or(|x| x.is_ordinary()).then_some(near)
    }

    /// Makes one narrow lane undef; false if there is none.
    pub fn add_undef(&self, rng: &mut Rng, lanes: &mut [Lane]) -> bool {
        let narrow = self.types.iter().enumerate().filter(|&(_, &ty)| self.width(ty) <= UNDEF_BITS);
        let narrow: Vec<usize> = narrow.map(|(index, _)| index).collect();
        rng.choice(narrow).map(|index| lanes[index] = Scalar::Undef.into()).is_some()
    }
}
