//! Reading instructions. Each matcher returns what it checks.

use castopt_ir::{
    Class, Constant, Flags, Function, Op, PointerSpec, Predicate, Scalar, Type, Value,
};

use super::Graph;

/// An attribute that we have never heard of might do as `strictfp` does.
#[inline]
fn may_fold_floats(function: &Function) -> bool {
    !function.attributes.strictfp && !function.attributes.has_unknown_keyword
}

#[inline]
pub fn is_plain_float(function: &Function, ty: Type) -> bool {
    let is_flushed = |format| function.attributes.denormals.flushes(format);
    may_fold_floats(function) && ty.float_format().is_some_and(|format| !is_flushed(format))
}

impl Graph {
    /// An operand.
    #[inline(always)]
    pub fn arg(&self, inst: Value, index: usize) -> Value {
        self.operands(inst)[index]
    }

    /// The first `N` operands.
    #[inline(always)]
    pub fn args<const N: usize>(&self, inst: Value) -> [Value; N] {
        let operands = &self.operands(inst)[..N];
        std::array::from_fn(|index| operands[index])
    }

    /// The first `N` operands of `value`, if it is an `op`.
    #[inline]
    pub fn matches<const N: usize>(&self, value: Value, op: Op) -> Option<[Value; N]> {
        (self.op(value) == op).then(|| self.args(value))
    }

    /// The source of a `zext` or `sext`, and whether the extension is signed.
    #[inline]
    pub fn extension(&self, value: Value) -> Option<(Value, bool)> {
        let op = self.op(value);
        op.is(Class::EXTENSION).then(|| (self.arg(value, 0), op == Op::SExt))
    }

    /// The operand of `value` if that is an `op`, or else `value`.
    #[inline]
    pub fn past(&self, value: Value, op: Op) -> Value {
        self.matches(value, op).map_or(value, |[x]| x)
    }

    /// The two operands of `inst`, and then the other way round if its opcode commutes.
    #[inline]
    pub fn orders(&self, inst: Value) -> impl Iterator<Item = [Value; 2]> + use<> {
        let [a, b] = self.args(inst);
        [[a, b], [b, a]].into_iter().take(1 + usize::from(self.op(inst).is_commutative()))
    }

    /// `x` and `C` of `op x, C`, with the integer constant on either side if `op` commutes.
    #[inline]
    pub fn with_constant(&self, value: Value, op: Op) -> Option<(Value, u128)> {
        let mut orders = (self.op(value) == op).then(|| self.orders(value))?;
        orders.find_map(|[x, constant]| Some((x, self.as_int(constant)?)))
    }

    /// The parts of an `icmp` or `fcmp`, with any constant on the right.
    #[inline]
    pub fn comparison(&self, value: Value) -> Option<(Predicate, Value, Value)> {
        let predicate = self.inst(value).predicate()?;
        let [a, b] = self.args(value);
        Some(if self.is_constant(a) { (predicate.swapped(), b, a) } else { (predicate, a, b) })
    }

    /// The parts of an `icmp` or `fcmp`, as [`Graph::comparison`] has them and then swapped.
    #[inline]
    pub fn readings(
        &self,
        value: Value,
    ) -> impl Iterator<Item = (Predicate, Value, Value)> + use<> {
        let both =
            |(predicate, a, b): (Predicate, _, _)| [(predicate, a, b), (predicate.swapped(), b, a)];
        self.comparison(value).into_iter().flat_map(both)
    }

    #[inline]
    pub fn is_constant(&self, value: Value) -> bool {
        self.op(value) == Op::Const
    }

    /// The scalar in every lane of a constant. Poison lanes are ignored, so build a new constant
    /// from the result rather than use `value` in another role.
    #[inline]
    pub fn as_scalar(&self, value: Value) -> Option<&Scalar> {
        #[cold]
        fn common(lanes: &[Scalar]) -> Option<&Scalar> {
            let mut lanes = lanes.iter().filter(|lane| !matches!(lane, Scalar::Poison));
            let first = lanes.next()?;
            lanes.all(|lane| lane == first).then_some(first)
        }
        match self.constant(value)? {
            Constant::Splat(Scalar::Poison) => None,
            Constant::Splat(scalar) => Some(scalar),
            Constant::Lanes(lanes) => common(lanes),
            _ => None,
        }
    }

    /// As [`Graph::as_scalar`], for an integer of up to 128 bits, read as unsigned.
    #[inline]
    pub fn as_int(&self, value: Value) -> Option<u128> {
        match self.as_scalar(value)? {
            Scalar::Int(int) if int.width() <= 128 => int.to_u128(),
            _ => None,
        }
    }

    /// The bits in each lane of an integer or float.
    #[inline]
    pub fn width(&self, value: Value) -> u32 {
        self.ty(value).width()
    }

    #[inline]
    pub fn has(&self, inst: Value, flags: Flags) -> bool {
        self.flags(inst).contains(flags)
    }

    /// What the layout says of a pointer type, if that is known and its bits are the whole pointer.
    pub fn integral_pointer(&self, ty: Type) -> Option<PointerSpec> {
        Some(self.data_layout()?.pointer(ty.address_space()?)).filter(|pointer| pointer.integral)
    }

    /// Whether arithmetic in `ty` is plain IEEE here: no visible environment, no flushed denormals.
    #[inline]
    pub fn is_plain_float(&self, ty: Type) -> bool {
        is_plain_float(&self.function, ty)
    }

    /// Whether float instructions may be touched at all.
    pub fn may_fold_floats(&self) -> bool {
        may_fold_floats(&self.function)
    }

    /// Whether the target computes well in `width` bits. Every target has `i1` and small loads.
    pub fn is_native(&self, width: u32) -> bool {
        let listed = self.native_widths();
        matches!(width, 1 | 8 | 16 | 32)
            || listed.contains(&width)
            || width == 64 && listed.is_empty()
    }

    /// The widths of integer that the layout lists as the target's own.
    #[inline]
    pub fn native_widths(&self) -> &[u32] {
        self.data_layout().map_or(&[], |layout| layout.native_widths())
    }

    /// Ranks conversions by their integer side. A signed one handles every narrower unsigned one.
    pub fn conversion_price(&self, op: Op, int: Type) -> u32 {
        let unsigned = !op.is(Class::SIGNED);
        let listed = self.native_widths().iter().max().copied();
        let cheap = if int.is_vector() { 32 } else { listed.unwrap_or(64).clamp(32, 64) };
        // All that are cheap rank alike, so that one lane is no dearer than its vector.
        Some(int.width() + u32::from(unsigned)).filter(|&bits| bits > cheap).unwrap_or(32)
    }

    /// The pointer of a load or store, and the type that is read or written there.
    pub fn access(&self, access: Value) -> (Value, Type) {
        match self.op(access) {
            Op::Load => (self.arg(access, 0), self.ty(access)),
            _ => (self.arg(access, 1), self.ty(self.arg(access, 0))),
        }
    }

    /// Each variable index that a scalar `getelementptr` extends by its sign, and to what width.
    pub fn narrow_indices(&self, gep: Value) -> impl Iterator<Item = (Value, u32)> {
        let pointer = self.integral_pointer(self.ty(gep)).filter(|_| !self.ty(gep).is_vector());
        let width = pointer.map_or(0, |pointer| pointer.index_bits);
        let is_narrow =
            move |&&index: &&Value| !self.is_constant(index) && self.width(index) < width;
        self.operands(gep)[1..].iter().filter(is_narrow).map(move |&index| (index, width))
    }

    /// The operand of a cast, be it an instruction or a constant expression.
    #[inline]
    pub fn cast_source(&self, value: Value, op: Op) -> Option<Value> {
        match self.constant(value) {
            Some(&Constant::Cast(cast, x)) if cast == op => Some(self.function.resolve(x)),
            _ => self.matches(value, op).map(|[x]| x),
        }
    }

    /// The opcode and the pointer of a `ptrtoint` or `ptrtoaddr`.
    #[inline]
    pub fn address_of(&self, int: Value) -> Option<(Op, Value)> {
        Op::ADDRESSES.iter().find_map(|&op| Some((op, self.cast_source(int, op)?)))
    }

    /// The pointer of which `int` is every bit, if all of those are its address.
    pub fn whole_address_of(&self, int: Value) -> Option<Value> {
        let (_, p) = self.address_of(int)?;
        let pointer = self.integral_pointer(self.ty(p))?;
        (self.width(int) == pointer.bits && pointer.bits == pointer.index_bits).then_some(p)
    }

    pub fn is_null(&self, pointer: Value) -> bool {
        self.as_scalar(pointer) == Some(&Scalar::zero(Type::PTR))
    }
}
