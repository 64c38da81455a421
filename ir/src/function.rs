//! A function: its values in one flat table, and their order in blocks.

use std::sync::Arc;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;

use crate::attachments::Attachments;
use crate::debug::DebugNotes;
use crate::text::SourceMap;
use crate::{Attributes, Constant, DataLayout, Detail, Dialect, Effects, Flags, Format, Inst, Int};
use crate::{Marks, Op, Range, Scalar, Text, Type, TypePool};

/// An instruction, parameter, constant or label of one [`Function`].
///
/// As in LLVM, an instruction and its result are the same thing.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(u32);
entity_impl!(Value, "v");

/// A basic block of one [`Function`]. Blocks are numbered in text order, from the entry.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block(u32);
entity_impl!(Block, "block");

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub inst: Inst,
    /// The operands are `Function::operands[first..first + count]`.
    pub first: u32,
    pub count: u32,
    /// By opcode: an index into `constants`, `element_types` or `params`, a label's block, or a
    /// call's number of arguments.
    pub data: u32,
    /// The block that holds an instruction; none before it is placed and after it is removed.
    pub block: PackedOption<Block>,
    pub prev: PackedOption<Value>,
    pub next: PackedOption<Value>,
    /// What uses of this value now mean.
    pub alias: PackedOption<Value>,
    /// The value's place in the source map; for a new instruction, that of the one it stands for.
    pub mention: u32,
}

impl Node {
    pub const NO_MENTION: u32 = u32::MAX;

    #[inline]
    pub fn new(inst: Inst, first: u32, count: u32, data: u32) -> Self {
        let none = None.into();
        let (block, mention) = (None.into(), Self::NO_MENTION);
        Self { inst, first, count, data, block, prev: none, next: none, alias: none, mention }
    }

    /// Whether this is an instruction that is in no block.
    #[inline]
    pub fn is_gone(&self) -> bool {
        self.block.is_none() && self.inst.op.is_inst()
    }

    /// Whether a use of the value still means it.
    #[inline]
    pub fn is_current(&self) -> bool {
        self.alias.is_none() && !self.is_gone()
    }

    #[inline]
    pub fn mention(&self) -> Option<usize> {
        (self.mention != Self::NO_MENTION).then_some(self.mention as usize)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct BlockData {
    pub label: Value,
    pub first: PackedOption<Value>,
    pub last: PackedOption<Value>,
}

/// A function in SSA form. It owns all that it needs, so it can go to any thread.
#[derive(Debug)]
pub struct Function {
    pub(crate) name: Text,
    pub(crate) result: Type,
    pub(crate) params: Vec<Value>,
    pub(crate) nodes: PrimaryMap<Value, Node>,
    pub(crate) operands: Vec<Value>,
    pub(crate) blocks: PrimaryMap<Block, BlockData>,
    pub(crate) constants: Vec<Constant>,
    pub(crate) constant_casts: Vec<Value>,
    pub(crate) element_types: Vec<Type>,
    pub(crate) ranges: FxHashMap<Value, Range>,
    pub(crate) bytes: Vec<u8>,
    /// Each new instruction with the one that it stands for, in the order of their making.
    pub(crate) heirs: Vec<(Value, Value)>,
    /// Whether anything has been replaced, removed or edited since the function was made.
    pub(crate) changed: bool,
    pub(crate) may_hold_casts: bool,
    pub(crate) has_replaced_constants: bool,
    pub(crate) source_map: Option<SourceMap>,
    pub(crate) attached: Attachments,
    pub(crate) debug: DebugNotes,
    /// The compound types.
    pub types: TypePool,
    /// The target's layout; `None` if there is a target but its layout is not known.
    pub layout: Option<Arc<DataLayout>>,
    /// The syntax that new instructions may use.
    pub dialect: Dialect,
    /// The attributes that folds and proofs need.
    pub attributes: Attributes,
}

impl Function {
    /// A function with no parameters or blocks yet, for LLVM's default layout.
    pub fn new(name: &str, result: Type) -> Self {
        Self {
            name: Text { start: 0, end: name.len() as u32 },
            result,
            params: Vec::new(),
            nodes: PrimaryMap::new(),
            operands: Vec::new(),
            blocks: PrimaryMap::new(),
            constants: Vec::new(),
            constant_casts: Vec::new(),
            element_types: Vec::new(),
            ranges: FxHashMap::default(),
            bytes: name.into(),
            heirs: Vec::new(),
            changed: false,
            may_hold_casts: false,
            has_replaced_constants: false,
            source_map: None,
            debug: DebugNotes::default(),
            attached: Attachments::default(),
            types: TypePool::default(),
            layout: Some(Arc::default()),
            dialect: Dialect::LATEST,
            attributes: Attributes::default(),
        }
    }

    /// Forgets the name, the values and the attributes, but keeps the buffers.
    pub(crate) fn clear(&mut self) {
        (self.name, self.result, self.changed) = (Text::default(), Type::VOID, false);
        self.attributes = Attributes::default();
        self.may_hold_casts = false;
        self.params.clear();
        self.nodes.clear();
        self.operands.clear();
        self.blocks.clear();
        self.constants.clear();
        self.constant_casts.clear();
        self.element_types.clear();
        self.bytes.clear();
        self.heirs.clear();
        self.attached.clear();
        (self.debug, self.has_replaced_constants) = Default::default();
        if !self.ranges.is_empty() {
            self.ranges = FxHashMap::default();
        }
    }

    /// The name, without the `@`, quotes or escapes.
    pub fn name(&self) -> &[u8] {
        self.text(self.name)
    }

    /// The bytes of a symbol's name or of a carried constant.
    #[inline]
    pub fn text(&self, text: Text) -> &[u8] {
        &self.bytes[text.start as usize..text.end as usize]
    }

    /// The type that the function returns.
    pub fn result_type(&self) -> Type {
        self.result
    }

    /// The parameters.
    pub fn params(&self) -> &[Value] {
        &self.params
    }

    /// Whether anything has been replaced, removed or edited since the function was made.
    pub fn is_changed(&self) -> bool {
        self.changed
    }

    /// Whether a cast instruction has ever been read or made here, a `bitcast` of bytes included.
    /// Constant expressions are in [`Function::constant_casts`].
    #[inline]
    pub fn may_hold_casts(&self) -> bool {
        self.may_hold_casts
    }

    /// One more than the highest index of a value, for sizing side tables.
    #[inline]
    pub fn value_count(&self) -> usize {
        self.nodes.len()
    }

    /// The blocks, in text order; the first is the entry.
    #[inline]
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = Block> + ExactSizeIterator + use<> {
        self.blocks.keys()
    }

    /// The instructions of a block, in order.
    #[inline]
    pub fn insts(&self, block: Block) -> impl Iterator<Item = Value> {
        std::iter::successors(self.first_inst(block), |&inst| self.next_inst(inst))
    }

    /// The instructions of every block, in text order.
    pub fn all_insts(&self) -> impl Iterator<Item = Value> {
        self.blocks().flat_map(|block| self.insts(block))
    }

    /// A block's first instruction.
    #[inline]
    pub fn first_inst(&self, block: Block) -> Option<Value> {
        self.blocks[block].first.expand()
    }

    /// A block's last instruction, which in a valid function is its terminator.
    #[inline]
    pub fn last_inst(&self, block: Block) -> Option<Value> {
        self.blocks[block].last.expand()
    }

    /// The next instruction in the same block.
    #[inline]
    pub fn next_inst(&self, inst: Value) -> Option<Value> {
        self.nodes[inst].next.expand()
    }

    /// The previous instruction in the same block.
    #[inline]
    pub fn prev_inst(&self, inst: Value) -> Option<Value> {
        self.nodes[inst].prev.expand()
    }

    /// The block that holds an instruction; `None` for leaves and removed instructions.
    #[inline]
    pub fn block_of(&self, inst: Value) -> Option<Block> {
        self.nodes[inst].block.expand()
    }

    /// Whether a value is an instruction that is in no block.
    #[inline]
    pub(crate) fn is_gone(&self, value: Value) -> bool {
        self.nodes[value].is_gone()
    }

    /// Whether an instruction of a block has been added, removed or edited.
    #[inline]
    pub(crate) fn is_touched(&self, block: Block) -> bool {
        self.marks(self.label(block)).contains(Marks::EDITED)
    }

    /// Whether an instruction is in a block, or has been. A removed one keeps its neighbours.
    pub(crate) fn has_been_placed(&self, inst: Value) -> bool {
        let node = &self.nodes[inst];
        node.block.is_some() || node.next.is_some() || node.prev.is_some()
    }

    /// The value that names a block in branches and phis.
    #[inline]
    pub fn label(&self, block: Block) -> Value {
        self.blocks[block].label
    }

    /// The block that a label names.
    #[inline]
    pub fn labelled_block(&self, value: Value) -> Option<Block> {
        let node = &self.nodes[value];
        (node.inst.op == Op::Label).then_some(Block(node.data))
    }

    /// The target of each edge out of a block, repeats included.
    #[inline]
    pub fn successors(&self, block: Block) -> impl DoubleEndedIterator<Item = Block> {
        let operands = self.last_inst(block).map_or(&[][..], |last| self.operands(last));
        operands.iter().filter_map(|&operand| self.labelled_block(operand))
    }

    /// A phi's value for each edge, with the block that the edge comes from.
    #[inline]
    pub fn incoming(&self, phi: Value) -> impl Iterator<Item = (Value, Block)> {
        self.operands(phi).chunks_exact(2).map(|edge| (edge[0], Block(self.nodes[edge[1]].data)))
    }

    /// A value apart from its operands.
    #[inline]
    pub fn inst(&self, value: Value) -> Inst {
        self.nodes[value].inst
    }

    /// The opcode.
    #[inline]
    pub fn op(&self, value: Value) -> Op {
        self.nodes[value].inst.op
    }

    /// The type.
    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.nodes[value].inst.ty
    }

    /// The flags.
    #[inline]
    pub fn flags(&self, value: Value) -> Flags {
        self.nodes[value].inst.flags
    }

    /// What attributes and metadata say about a value.
    #[inline]
    pub fn marks(&self, value: Value) -> Marks {
        self.nodes[value].inst.marks
    }

    /// The operands, laid out as the opcode's [`Format`] says. Debug uses are not among them.
    #[inline]
    pub fn operands(&self, value: Value) -> &[Value] {
        &self.operands[self.operand_slots(value)]
    }

    /// The arguments of a call, without its callee, bundles and labels.
    pub fn call_args(&self, call: Value) -> &[Value] {
        match self.op(call).format() {
            Format::Call => &self.operands(call)[1..][..self.nodes[call].data as usize],
            _ => self.operands(call),
        }
    }

    /// The type that an `alloca` holds or a `getelementptr` steps over.
    #[inline]
    pub fn element_type(&self, inst: Value) -> Option<Type> {
        let node = &self.nodes[inst];
        self.held_type(node).filter(|_| matches!(node.inst.op, Op::Alloca | Op::GetElementPtr))
    }

    /// The element type of a node that has one, and anything for other nodes. This takes no branch.
    #[inline(always)]
    pub(crate) fn held_type(&self, node: &Node) -> Option<Type> {
        let last = self.element_types.len().checked_sub(1)?;
        Some(self.element_types[last.min(node.data as usize)])
    }

    /// The constant that a value is.
    #[inline]
    pub fn constant(&self, value: Value) -> Option<&Constant> {
        let node = &self.nodes[value];
        (node.inst.op == Op::Const).then(|| &self.constants[node.data as usize])
    }

    /// The integer that a value is, in every lane if it is a vector.
    #[inline]
    pub fn int(&self, value: Value) -> Option<&Int> {
        if let Constant::Splat(Scalar::Int(int)) = self.constant(value)? { Some(int) } else { None }
    }

    /// Every [`Constant::Cast`], inner ones first, also those inside carried constants.
    pub fn constant_casts(&self) -> &[Value] {
        &self.constant_casts
    }

    /// The range that an attribute or `!range` gives a parameter, load or call.
    #[inline]
    pub fn range(&self, value: Value) -> Option<&Range> {
        if self.marks(value).contains(Marks::RANGED) { self.ranges.get(&value) } else { None }
    }

    /// What running an instruction may do.
    #[inline]
    pub fn effects(&self, inst: Value) -> Effects {
        let Inst { op, marks, detail, .. } = self.nodes[inst].inst;
        match detail {
            _ if marks.intersects(Marks::VOLATILE | Marks::ATOMIC | Marks::PINNED) => {
                op.effects() | Effects::UNKNOWN
            }
            Detail::Effects(effects) => effects | (op.effects() - Effects::UNKNOWN),
            _ => op.effects(),
        }
    }

    /// Whether two values are one, or are equal constants. Each use of a constant is a value.
    #[inline]
    pub fn same(&self, a: Value, b: Value) -> bool {
        a == b || self.op(a) == Op::Const && self.same_constant(a, b)
    }

    fn same_constant(&self, a: Value, b: Value) -> bool {
        let (Some(x), Some(y)) = (self.constant(a), self.constant(b)) else { return false };
        self.ty(a) == self.ty(b)
            && match (x, y) {
                (Constant::Symbol(x), Constant::Symbol(y))
                | (Constant::Carried(x), Constant::Carried(y)) => self.text(*x) == self.text(*y),
                (Constant::Cast(op, x), Constant::Cast(other, y)) => {
                    op == other && self.same(*x, *y)
                }
                _ => x == y,
            }
    }
}
