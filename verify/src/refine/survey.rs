//! What reading two functions says about how far running them can be trusted.

use castopt_ir::{
    Class, Constant, Data, Family, Flags, Format, Function, Global, Op, Type, Value, eval,
};

use super::excuses::{Excuse, excuses};
use crate::lane::{Lane, Tag};
use crate::shape;

/// The fast-math flags that allow a different number to be computed.
pub(crate) const REWRITES: Flags =
    Flags::REASSOC.union(Flags::ARCP).union(Flags::CONTRACT).union(Flags::AFN);

#[derive(Debug, Default)]
pub(super) struct Survey {
    /// A construct that keeps the functions from being compared at all.
    pub unsupported: Option<&'static str>,
    /// A construct that might explain a difference between two runs.
    pub doubt: Option<String>,
    /// The lanes of the arguments that are pointers, if the first function says which may meet.
    restricted: Vec<usize>,
    /// Why agreeing on every argument would not cover all that can happen.
    pub beyond_enumeration: Option<&'static str>,
    /// Why agreeing everywhere would be no proof.
    pub unprovable: Option<&'static str>,
    /// Whether the bits of a NaN can show in anything but a NaN.
    pub observes_nans: bool,
    pub has_float_math: bool,
}

/// What one side, with its callees, does.
#[derive(Default)]
struct Side {
    flags: Flags,
    allocas: usize,
    uses_memory: bool,
    /// Whether it lets an address be seen, or makes one up.
    exposes_addresses: bool,
    names_globals: bool,
    /// Whether it names any but constants whose contents are known.
    names_variables: bool,
    /// Whether it loads, or looks at an address.
    inspects_memory: bool,
    highest_access_align: u64,
    lowest_alloca_align: Option<u64>,
}

impl Survey {
    /// Surveys the first function and the second, each with its callees after it.
    pub fn new(programs: [Vec<&Function>; 2], derived: bool) -> Self {
        let mut survey = Self::default();
        let [before, after] = programs.each_ref().map(|program| survey.side(program, derived));
        if before.flags.intersects(REWRITES) {
            survey.doubt = Some("`reassoc`, `arcp`, `contract` or `afn`".to_owned());
        }
        if !before.flags.contains(after.flags & REWRITES) {
            survey.unprovable =
                Some("the second function adds `reassoc`, `arcp`, `contract` or `afn`");
        }
        if before.allocas != after.allocas && (before.exposes_addresses || after.exposes_addresses)
        {
            survey.doubt = Some("the address of an `alloca`".to_owned());
        }
        let sees_globals =
            before.names_variables || before.names_globals && before.exposes_addresses;
        if !derived && sees_globals && before.inspects_memory {
            survey.doubt = Some("the size, place or contents of a global".to_owned());
        }
        for side in [before, after] {
            let is_aligned_by_luck =
                side.lowest_alloca_align.is_some_and(|low| side.highest_access_align > low);
            if side.names_globals
                || side.uses_memory && side.exposes_addresses
                || is_aligned_by_luck
            {
                survey.beyond_enumeration = Some("not all memory can be tried");
            }
        }
        let lanes = shape::parameter_lanes(programs[0][0]).unwrap_or_default();
        let pointers = Vec::from_iter((0..lanes.len()).filter(|&index| lanes[index].is_ptr()));
        for &function in programs[0].iter().filter(|_| !derived) {
            for excuse in excuses(function, &programs[1]) {
                match excuse {
                    Excuse::Aliasing => survey.restricted.clone_from(&pointers),
                    Excuse::Always(what) => survey.doubt = Some(what),
                }
            }
        }
        survey
    }

    /// Whether the first function may not allow these arguments, as two pointers may meet.
    pub fn rules_out(&self, arguments: &[Lane]) -> bool {
        let pointers = self.restricted.iter().map(|&index| &arguments[index]);
        let objects = pointers.filter(|lane| lane.address().is_some_and(|address| address != 0));
        let objects = Vec::from_iter(objects.map(|lane| lane.tag));
        let may_meet = |(index, tag): (usize, &Tag)| {
            objects.len() > 1 && !matches!(tag, Tag::Argument(_)) || objects[..index].contains(tag)
        };
        objects.iter().enumerate().any(may_meet)
    }

    fn side(&mut self, program: &[&Function], derived: bool) -> Side {
        let mut side = Side::default();
        let has_pointers = |function, ty| lanes_have(function, ty, Type::is_ptr);
        if program[0].params().iter().any(|&param| has_pointers(program[0], program[0].ty(param))) {
            self.beyond_enumeration = Some("not all pointers can be tried");
        }
        for &function in program {
            for value in function.params().iter().copied().chain(function.all_insts()) {
                if !shape::is_debug_call(function, value) {
                    self.note(function, value);
                    side.note(function, value);
                }
                if function.op(value).format() == Format::Call {
                    self.note_call(program, function, value, derived);
                }
            }
        }
        side
    }

    fn note(&mut self, function: &Function, value: Value) {
        let (op, operands) = (function.op(value), function.operands(value));
        let types = || operands.iter().chain([&value]).map(|&value| function.ty(value));
        if op == Op::Invoke {
            self.beyond_enumeration = Some("not every exception can be tried");
        }
        if eval::is_float_math(op) {
            self.has_float_math = true;
            let mut formats = types().filter_map(Type::float_format);
            if formats.any(|format| function.attributes.denormals.flushes(format)) {
                self.unsupported = Some("float arithmetic that may flush denormals");
            }
        }
        let sees_sign = matches!(op, Op::CopySign | Op::Blend);
        let sees_bits = sees_sign
            || matches!(op, Op::BitCast | Op::Store | Op::MinNum | Op::MaxNum | Op::IsFPClass);
        self.observes_nans |=
            sees_bits && lanes_have(function, function.ty(operands[0]), Type::is_float);
        if types().chain(function.element_type(value)).any(|ty| shape::has_scalable(function, ty)) {
            self.beyond_enumeration = Some("not every `vscale` can be tried");
        }
        let mut casts = vec![(op, value, operands.first().copied())];
        while let Some((op, value, operand)) = casts.pop() {
            self.note_target(function, op, function.ty(value), operand.map(|x| function.ty(x)));
            let inner = if function.op(value).is_inst() { operands } else { operand.as_slice() };
            casts.extend(inner.iter().filter_map(|&value| match *function.constant(value)? {
                Constant::Cast(op, operand) => Some((op, value, Some(operand))),
                _ => None,
            }));
        }
        let is_expression = |&operand: &Value| {
            matches!(function.constant(operand), Some(Constant::Carried(_)))
                && function.ty(operand).is_ptr()
        };
        if operands.iter().skip(usize::from(op.format() == Format::Call)).any(is_expression) {
            self.doubt = Some("a constant expression".to_owned());
        }
    }

    /// Notes where an instruction or constant cast depends on the target.
    fn note_target(&mut self, function: &Function, op: Op, to: Type, from: Option<Type>) {
        let needs_layout = match op {
            Op::BitCast => from.is_some_and(|from| from.width() != to.width()),
            Op::PtrToInt | Op::PtrToAddr | Op::IntToPtr => true,
            _ => matches!(op, Op::Load | Op::Store | Op::GetElementPtr),
        };
        if needs_layout && function.layout.is_none() {
            self.unsupported = Some("a target triple without a data layout");
        }
        if op == Op::AddrSpaceCast {
            self.beyond_enumeration = Some("`addrspacecast` depends on the target");
        }
    }

    fn note_call(
        &mut self,
        program: &[&Function],
        function: &Function,
        call: Value,
        derived: bool,
    ) {
        let name = shape::symbol(function, function.operands(call)[0]).unwrap_or_default();
        if program[1..].iter().any(|callee| callee.name() == name)
            || shape::is_debug_call(function, call)
        {
            return;
        }
        if function.ty(call) != Type::VOID || function.effects(call).is_removable() {
            self.beyond_enumeration = Some("not every result of a call can be tried");
        }
        if !derived && name.starts_with(b"llvm.") {
            self.doubt = Some(format!("`{}`, which is not modelled", name.escape_ascii()));
        }
    }
}

impl Side {
    fn note(&mut self, function: &Function, value: Value) {
        let (op, operands) = (function.op(value), function.operands(value));
        let operands = if op.format() == Format::Call { &operands[1..] } else { operands };
        let is_pointer = |&value: &Value| lanes_have(function, function.ty(value), Type::is_ptr);
        self.flags |= function.flags(value);
        self.uses_memory |= matches!(op.family(), Family::Memory(_));
        self.inspects_memory |= (op.is(Class::ADDRESS | Class::BULK)
            || matches!(op, Op::Load | Op::ICmp))
            && operands.iter().any(is_pointer);
        self.exposes_addresses |= match op {
            Op::PtrToInt | Op::PtrToAddr | Op::IntToPtr => true,
            Op::ICmp | Op::Ret | Op::Call | Op::Invoke => operands.iter().any(is_pointer),
            Op::Store => is_pointer(&operands[0]),
            Op::Load => is_pointer(&value),
            _ => false,
        };
        for &operand in operands {
            let mut leaf = operand;
            while let Some(&Constant::Cast(_, inner)) = function.constant(leaf) {
                (leaf, self.exposes_addresses, self.inspects_memory) = (inner, true, true);
            }
            if let Some(name) = shape::symbol(function, leaf) {
                let global = Data::of(function).and_then(|data| data.global(name));
                let is_known = |it: &Global| {
                    it.is_constant && it.is_final && matches!(it.contents, Some(Ok(_)))
                };
                self.names_globals = true;
                self.names_variables |= !global.is_some_and(is_known);
            }
        }
        let ty = function.element_type(value).unwrap_or(function.ty(value));
        let ty = if op == Op::Store { function.ty(operands[0]) } else { ty };
        let align = || shape::alignment(function, value, ty).unwrap_or(1);
        if op == Op::Alloca {
            self.allocas += 1;
            self.lowest_alloca_align =
                Some(align().min(self.lowest_alloca_align.unwrap_or(u64::MAX)));
        } else if matches!(op, Op::Load | Op::Store) {
            self.highest_access_align = self.highest_access_align.max(align());
        }
    }
}

fn lanes_have(function: &Function, ty: Type, test: fn(Type) -> bool) -> bool {
    match function.types.get(ty) {
        Some(_) => shape::lane_types(function, ty).is_none_or(|lanes| lanes.into_iter().any(test)),
        None => test(ty),
    }
}
