//! The builder's constants, and the numbers that stand for them.

use super::{BuildError, Builder, Built};
use crate::{Constant, Float, Int, Kind, Scalar, Type, Value, typing};

/// A [`Value`], or an `i64` or `f64` that becomes a constant of the type that its place needs.
pub trait Operand {
    /// The operand as a value; a number becomes a constant of type `ty`.
    fn into_value(self, builder: &mut Builder, ty: Type) -> Result<Value, BuildError>;
}

impl Operand for Value {
    fn into_value(self, builder: &mut Builder, _: Type) -> Built {
        builder.type_of(self).and(Ok(self))
    }
}

impl Operand for i64 {
    fn into_value(self, builder: &mut Builder, ty: Type) -> Built {
        builder.int(ty, self.into())
    }
}

impl Operand for f64 {
    fn into_value(self, builder: &mut Builder, ty: Type) -> Built {
        builder.float(ty, self)
    }
}

impl Builder {
    /// An integer, or a vector with it in every lane. It must fit as signed or as unsigned.
    pub fn int(&mut self, ty: Type, value: i128) -> Built {
        match ty.kind() {
            Kind::Int(width) if Int::signed(128, value).fits(width, value < 0) => {
                Ok(self.function.add_constant(ty, Int::signed(width, value)))
            }
            _ => Err(BuildError::Constant(ty)),
        }
    }

    /// The float of type `ty` nearest to `value`, or a vector with it in every lane.
    pub fn float(&mut self, ty: Type, value: f64) -> Built {
        let format = ty.float_format().ok_or(BuildError::Constant(ty))?;
        Ok(self.function.add_constant(ty, Float::from_f64(value).convert(format).0))
    }

    /// `true` or `false`.
    pub fn bool(&mut self, value: bool) -> Value {
        self.function.add_constant(Type::I1, Int::from(value))
    }

    /// The zero of any type: `0`, `0.0`, `null` or `zeroinitializer`.
    pub fn zero(&mut self, ty: Type) -> Built {
        self.check_value_type(ty)?;
        self.constant(ty, zero(ty))
    }

    /// The `poison` of any type.
    pub fn poison(&mut self, ty: Type) -> Built {
        self.constant(ty, Constant::POISON)
    }

    /// The address of a function or global, by its name without the `@`.
    pub fn symbol(&mut self, name: &str) -> Value {
        let name = self.function.add_text(name.as_bytes());
        self.function.add_constant(Type::PTR, Constant::Symbol(name))
    }

    /// A splat, a vector of lanes, a zero aggregate, or a cast of another constant.
    pub fn constant(&mut self, ty: Type, constant: impl Into<Constant>) -> Built {
        self.check_value_type(ty)?;
        let constant = match constant.into() {
            Constant::Lanes(lanes) if is_fixed_vector(ty, lanes.len()) => {
                Constant::from_lanes(&lanes)
            }
            Constant::Lanes(_) => return Err(BuildError::Constant(ty)),
            constant => constant,
        };
        let fits = match constant {
            Constant::Zero => matches!(ty.kind(), Kind::Compound(_)),
            Constant::Cast(op, source) => {
                typing::cast(&self.function, op, self.type_of(source)?, ty)?;
                self.function.constant(source).is_some()
            }
            _ => constant.scalars().is_some_and(|lanes| lanes.iter().all(|lane| is_of(ty, lane))),
        };
        if fits {
            Ok(self.function.add_constant(ty, constant))
        } else {
            Err(BuildError::Constant(ty))
        }
    }

    pub(super) fn operand(&mut self, operand: impl Operand, ty: Type) -> Built {
        operand.into_value(self, ty)
    }
}

pub(super) fn zero(ty: Type) -> Constant {
    if matches!(ty.kind(), Kind::Compound(_)) { Constant::Zero } else { Scalar::zero(ty).into() }
}

fn is_fixed_vector(ty: Type, lanes: usize) -> bool {
    !ty.is_scalable() && ty.lanes().is_some_and(|count| count as usize == lanes)
}

fn is_of(ty: Type, lane: &Scalar) -> bool {
    match lane {
        Scalar::Poison | Scalar::Undef => true,
        Scalar::Int(int) => ty.kind() == Kind::Int(int.width()),
        Scalar::Float(float) => ty.kind() == Kind::Float(float.format()),
        Scalar::Null => ty.is_ptr(),
    }
}
