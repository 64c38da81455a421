//! Building a function from code, with each instruction checked as it is added.

mod checks;
mod constants;
mod error;
mod insts;
mod variables;

use std::sync::Arc;

use cranelift_entity::{PrimaryMap, SecondaryMap};

pub use self::constants::Operand;
pub use self::error::{BuildError, FinishError};
pub use self::variables::Variable;
use crate::typing::Typing;
use crate::verifier::check_place;
use crate::{Block, DataLayout, Detail, Flags, Function, Inst, Marks, Op, Promoter, Type};
use crate::{TypePool, Value, Verifier};

type Built<T = Value> = Result<T, BuildError>;

/// What has been said about the next instruction.
#[derive(Clone, Copy, Debug, Default)]
struct Prefix {
    flags: Flags,
    align: Option<u64>,
    volatile: bool,
}

/// How far a block has come.
#[derive(Clone, Copy, Debug, Default)]
struct End {
    /// The opcode of the last instruction, apart from those of variables.
    last: Option<Op>,
    /// The first use of a variable, before which any later phi goes.
    first_access: Option<Value>,
}

/// Builds a [`Function`], one instruction at a time, at the end of the current block.
///
/// The second operand of arithmetic and compares may be a number, which takes the first's type.
///
/// ```
/// use castopt_ir::{Builder, Flags, Predicate, Type};
///
/// // The sum of the numbers from 1 to n, for n > 0.
/// let mut b = Builder::new("triangle", Type::I32);
/// let n = b.param(Type::I32);
/// let (entry, body, exit) = (b.current_block(), b.block(), b.block());
/// b.br(body)?;
///
/// b.switch_to(body);
/// let (i, sum) = (b.phi(Type::I32)?, b.phi(Type::I32)?);
/// let next = b.flags(Flags::NUW).add(i, 1)?;
/// let total = b.add(sum, next)?;
/// b.incoming(i, entry, 0)?.incoming(i, body, next)?;
/// b.incoming(sum, entry, 0)?.incoming(sum, body, total)?;
/// let more = b.compare(Predicate::ULT, next, n)?;
/// b.br_if(more, body, exit)?;
///
/// b.switch_to(exit);
/// b.ret(total)?;
/// assert_eq!(b.finish()?.all_insts().count(), 8);
/// # Ok::<(), castopt_ir::BuildError>(())
/// ```
///
/// Misuse is an error that says how to mend it:
///
/// ```
/// use castopt_ir::{Builder, Type};
///
/// let mut b = Builder::new("f", Type::I8);
/// let x = b.param(Type::I32);
/// assert_eq!(
///     b.zext(x, Type::I8).unwrap_err().to_string(),
///     "cannot `zext` from `i32` to `i8`: it takes an integer to a wider one; use `trunc`",
/// );
/// ```
#[derive(Clone, Debug)]
pub struct Builder {
    function: Function,
    block: Block,
    prefix: Prefix,
    /// Each phi with one `[value, label]` entry, to be gathered by `finish`.
    entries: Vec<(Value, [Value; 2])>,
    ends: SecondaryMap<Block, End>,
    /// The address that stands for each variable, and the variable's type.
    variables: PrimaryMap<Variable, (Value, Type)>,
    promoter: Promoter,
    /// How many of the pool's types are known to be made of its own.
    checked_types: usize,
}

impl Builder {
    /// Starts a function that returns `result`, in its entry block and with no parameters yet.
    pub fn new(name: &str, result: Type) -> Self {
        let mut function = Function::new(name, result);
        let block = function.add_block();
        let (prefix, entries, ends, variables, promoter) = Default::default();
        Self { function, block, prefix, entries, ends, variables, promoter, checked_types: 0 }
    }

    /// Adds a parameter after the others.
    pub fn param(&mut self, ty: Type) -> Value {
        self.function.add_param(ty)
    }

    /// Adds an empty block after the others, without switching to it.
    pub fn block(&mut self) -> Block {
        self.function.add_block()
    }

    /// Sends the next instructions to the end of `block`.
    pub fn switch_to(&mut self, block: Block) {
        self.block = block;
    }

    /// The block that instructions go to.
    pub fn current_block(&self) -> Block {
        self.block
    }

    /// Sets the target's layout. The default is LLVM's: little-endian, with 64-bit pointers.
    pub fn set_layout(&mut self, layout: impl Into<Arc<DataLayout>>) {
        self.function.layout = Some(layout.into());
    }

    /// The pool in which to make array and struct types.
    pub fn types(&mut self) -> &mut TypePool {
        &mut self.function.types
    }

    /// The function so far. Until [`Builder::finish`], its phis have no entries, and its variables
    /// are loaded and stored.
    pub fn function(&self) -> &Function {
        &self.function
    }

    /// Gives the next instruction these flags: `b.flags(Flags::NSW).add(x, y)`.
    pub fn flags(&mut self, flags: Flags) -> &mut Self {
        let implied = if flags.contains(Flags::INBOUNDS) { Flags::NUSW } else { Flags::NONE };
        self.prefix.flags |= flags | implied;
        self
    }

    /// Gives the next `load`, `store` or `alloca` this alignment in bytes, not its type's own.
    pub fn align(&mut self, bytes: u64) -> &mut Self {
        self.prefix.align = Some(bytes);
        self
    }

    /// Makes the next `load` or `store` volatile.
    pub fn volatile(&mut self) -> &mut Self {
        self.prefix.volatile = true;
        self
    }

    /// Says that `phi` is `value` when control comes from the block `from`.
    pub fn incoming(&mut self, phi: Value, from: Block, value: impl Operand) -> Built<&mut Self> {
        let ty = self.type_of(phi)?;
        let entry = [self.operand(value, ty)?, self.label(from)?];
        let (function, inst) = (&self.function, self.function.inst(phi));
        if inst.op != Op::Phi {
            return Err(BuildError::Opcode(inst.op));
        }
        Typing { function, inst: &inst, operands: &entry, element: None }.check()?;
        self.entries.push((phi, entry));
        Ok(self)
    }

    /// Verifies the function, turns its variables into SSA values, and hands it over.
    pub fn finish(mut self) -> Result<Function, BuildError> {
        self.check_result_type(self.function.result_type())?;
        for index in 0..self.function.params().len() {
            self.check_value_type(self.function.ty(self.function.params()[index]))?;
        }
        let Self { mut function, mut entries, mut promoter, .. } = self;
        entries.sort_by_key(|&(phi, _)| phi);
        for entries in entries.chunk_by(|a, b| a.0 == b.0) {
            let node = &mut function.nodes[entries[0].0];
            (node.first, node.count) = (function.operands.len() as u32, 2 * entries.len() as u32);
            function.operands.extend(entries.iter().flat_map(|&(_, entry)| entry));
        }
        let mut verifier = Verifier::default();
        let cfg = verifier.check(&function).map_err(|error| FinishError::new(&function, error))?;
        promoter.promote(&mut function, cfg, constants::zero);
        function.changed = false;
        function.make_room();
        Ok(function)
    }

    /// Runs the steps that make one instruction, which use up the prefix even if they fail.
    fn step<T>(&mut self, make: impl FnOnce(&mut Self) -> Built<T>) -> Built<T> {
        let made = make(self);
        self.prefix = Prefix::default();
        made
    }

    /// Checks an instruction, works out its type where the operands decide it, and appends it.
    fn emit(&mut self, inst: Inst, element: Option<Type>, operands: &[Value]) -> Built {
        let mut inst = std::mem::take(&mut self.prefix).applied_to(inst)?;
        let (block, op) = (self.block, inst.op);
        self.label(block)?;
        self.check_operands(op, operands)?;
        [inst.ty].into_iter().chain(element).try_for_each(|ty| self.check_pool(ty))?;
        let End { last, first_access } = self.ends[block];
        check_place(last.unwrap_or(Op::Phi), op).map_err(|cause| BuildError::Place {
            op,
            block,
            cause,
        })?;
        inst.ty = Typing { function: &self.function, inst: &inst, operands, element }.result()?;
        self.check_result_type(inst.ty)?;
        let value = match element {
            Some(element) => self.function.add_inst_over(element, inst, operands),
            None => self.function.add_inst(inst, operands),
        };
        match first_access.filter(|_| op == Op::Phi) {
            Some(access) => self.function.insert_before(access, value),
            None => self.function.append(block, value),
        }
        self.ends[block].last = Some(op);
        Ok(value)
    }
}

impl Prefix {
    fn applied_to(self, inst: Inst) -> Built<Inst> {
        let mut inst = inst.with_flags(inst.flags | self.flags);
        let accesses = matches!(inst.op, Op::Load | Op::Store);
        if !accesses && (self.volatile || self.align.is_some() && inst.op != Op::Alloca) {
            return Err(BuildError::NotAnAccess(inst.op));
        }
        if let Some(bytes) = self.align {
            if !bytes.is_power_of_two() || bytes > 1 << 32 {
                return Err(BuildError::Alignment(bytes));
            }
            inst.detail = Detail::Align(bytes.ilog2() as u8);
        }
        if self.volatile {
            inst.marks |= Marks::VOLATILE;
        }
        Ok(inst)
    }
}
