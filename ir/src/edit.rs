//! Unchecked edits of a function, for parsers, builders and passes.

use cranelift_entity::EntityRef;

use crate::function::{BlockData, Node};
use crate::text::Role;
use crate::{Block, Constant, Flags, Format, Function, Inst, Marks, Op, Range, Text, Type, Value};

/// The sizes of a function's tables, to return to with [`Function::roll_back`].
#[derive(Clone, Copy, Debug)]
pub struct Checkpoint {
    nodes: usize,
    operands: usize,
    constants: usize,
    element_types: usize,
    heirs: usize,
}

impl Checkpoint {
    /// The index of the first value made after the checkpoint.
    #[inline]
    pub fn first_new(self) -> usize {
        self.nodes
    }
}

impl Function {
    #[inline(always)]
    fn add_node(&mut self, inst: Inst, operands: &[Value], data: usize) -> Value {
        let first = self.operands.len() as u32;
        self.operands.extend_from_slice(operands);
        self.nodes.push(Node::new(inst, first, operands.len() as u32, data as u32))
    }

    /// Adds a parameter after the others.
    pub fn add_param(&mut self, ty: Type) -> Value {
        let param = self.add_node(Inst::new(Op::Param, ty), &[], self.params.len());
        self.params.push(param);
        param
    }

    /// Adds an empty block after the others.
    pub fn add_block(&mut self) -> Block {
        let label = self.add_node(Inst::new(Op::Label, Type::LABEL), &[], self.blocks.len());
        self.blocks.push(BlockData { label, first: None.into(), last: None.into() })
    }

    /// Adds a constant of type `ty`.
    #[inline(always)]
    pub fn add_constant(&mut self, ty: Type, constant: impl Into<Constant>) -> Value {
        let constant = constant.into();
        let value = self.add_node(Inst::new(Op::Const, ty), &[], self.constants.len());
        if matches!(constant, Constant::Cast(..)) {
            self.constant_casts.push(value);
        }
        self.constants.push(constant);
        value
    }

    /// Stores bytes for a [`Constant::Symbol`] or [`Constant::Carried`].
    #[inline]
    pub fn add_text(&mut self, bytes: &[u8]) -> Text {
        let start = self.bytes.len() as u32;
        self.bytes.extend_from_slice(bytes);
        Text { start, end: self.bytes.len() as u32 }
    }

    /// Makes an instruction that is in no block yet. A call's operands after the callee are all
    /// arguments; `alloca` and `getelementptr` need [`Function::add_inst_over`].
    #[inline]
    pub fn add_inst(&mut self, inst: Inst, operands: &[Value]) -> Value {
        self.may_hold_casts |= inst.op.format() == Format::Cast;
        self.add_node(inst, operands, operands.len().saturating_sub(1))
    }

    /// Makes an `alloca` of, or a `getelementptr` over, `element`, that is in no block yet.
    pub fn add_inst_over(&mut self, element: Type, inst: Inst, operands: &[Value]) -> Value {
        self.element_types.push(element);
        self.add_node(inst, operands, self.element_types.len() - 1)
    }

    /// Says that a parameter, load or call is poison outside `range`.
    pub fn set_range(&mut self, value: Value, range: Range) {
        self.nodes[value].inst.marks |= Marks::RANGED | Marks::ANNOTATED;
        self.ranges.insert(value, range);
    }

    /// Adds to what is said about a value.
    pub fn add_marks(&mut self, value: Value, marks: Marks) {
        self.nodes[value].inst.marks |= marks;
    }

    #[inline(always)]
    fn link(&mut self, inst: Value, block: Block, prev: Option<Value>, next: Option<Value>) {
        let node = &mut self.nodes[inst];
        (node.block, node.prev, node.next) = (block.into(), prev.into(), next.into());
        self.join(block, prev, Some(inst));
        self.join(block, Some(inst), next);
    }

    /// Makes `next` follow `prev`, where `None` is an end of the block.
    #[inline(always)]
    fn join(&mut self, block: Block, prev: Option<Value>, next: Option<Value>) {
        match prev {
            Some(prev) => self.nodes[prev].next = next.into(),
            None => self.blocks[block].first = next.into(),
        }
        match next {
            Some(next) => self.nodes[next].prev = prev.into(),
            None => self.blocks[block].last = prev.into(),
        }
    }

    /// Puts a new instruction at the end of a block.
    #[inline(always)]
    pub fn append(&mut self, block: Block, inst: Value) {
        self.link(inst, block, self.last_inst(block), None);
        if self.source_map.is_some() {
            self.touch_block(block);
        }
    }

    /// Puts a new instruction just before `anchor`.
    ///
    /// # Panics
    /// If `anchor` is in no block.
    pub fn insert_before(&mut self, anchor: Value, inst: Value) {
        let block = self.block_of(anchor).expect("the anchor is in a block");
        self.link(inst, block, self.prev_inst(anchor), Some(anchor));
        self.touch_block(block);
    }

    /// Moves a modelled instruction other than a call to just before `anchor`, which dominates its
    /// place. It keeps its name and attachments, but not its debug location in another block.
    ///
    /// # Panics
    /// If `anchor` is in no block.
    pub fn move_before(&mut self, anchor: Value, inst: Value) {
        self.fix_attachments(inst, self.block_of(anchor) == self.block_of(inst));
        if self.definition(inst).is_some()
            && let Some(map) = &mut self.source_map
        {
            map.mentions[self.nodes[inst].mention as usize].role = Role::Moved;
            self.heirs.push((inst, inst));
        }
        self.remove(inst);
        self.insert_before(anchor, inst);
    }

    /// Takes an instruction out of its block for good. Unless it has been replaced, its debug uses
    /// are described by its operands, or become poison.
    pub fn remove(&mut self, inst: Value) {
        if let Some(block) = self.nodes[inst].block.take() {
            self.join(block, self.prev_inst(inst), self.next_inst(inst));
            self.touch_block(block);
        }
    }

    #[inline]
    fn touch_block(&mut self, block: Block) {
        self.add_marks(self.label(block), Marks::EDITED);
        self.changed = true;
    }

    /// Makes every use of `old`, debug uses included, mean `new`, which has the same type.
    ///
    /// This takes constant time: operands name `old` until [`Function::resolve_operands`].
    pub fn replace(&mut self, old: Value, new: Value) {
        debug_assert!(self.resolve(new) != old, "a value cannot replace itself");
        self.nodes[old].alias = new.into();
        self.has_replaced_constants |= self.op(old) == Op::Const;
        self.changed = true;
    }

    /// What a use of `value` means after all replacements.
    #[inline]
    pub fn resolve(&self, mut value: Value) -> Value {
        while let Some(next) = self.nodes[value].alias.expand() {
            value = next;
        }
        value
    }

    /// Makes an instruction's operands name their replacements.
    #[inline]
    pub fn resolve_operands(&mut self, inst: Value) {
        let Node { first, count, .. } = self.nodes[inst];
        for slot in first as usize..(first + count) as usize {
            let mut operand = self.operands[slot];
            let end = self.resolve(operand);
            self.operands[slot] = end;
            // Shortening the path keeps a long run of replacements linear.
            while operand != end {
                operand = std::mem::replace(&mut self.nodes[operand].alias, end.into()).unwrap();
            }
        }
    }

    /// Where an instruction's operands are, among those of all instructions. A pass can list the
    /// uses of a value by these slots.
    #[inline]
    pub fn operand_slots(&self, inst: Value) -> std::ops::Range<usize> {
        let Node { first, count, .. } = self.nodes[inst];
        first as usize..first as usize + count as usize
    }

    /// One more than the highest of all [`Function::operand_slots`].
    #[inline]
    pub fn slot_count(&self) -> usize {
        self.operands.len()
    }

    /// Makes the operand in one slot name its replacement, and returns that.
    #[inline]
    pub fn resolve_slot(&mut self, slot: usize) -> Value {
        self.operands[slot] = self.resolve(self.operands[slot]);
        self.operands[slot]
    }

    /// Makes every operand name its replacement.
    pub fn resolve_all_operands(&mut self) {
        self.nodes.keys().for_each(|value| self.resolve_operands(value));
    }

    /// Says that the new instruction `heir` stands for `ancestor`. It is printed with the debug
    /// location of its first ancestor, and the last heir of a removed ancestor takes its name.
    pub fn inherit(&mut self, heir: Value, ancestor: Value) {
        if self.written_at(heir).is_none() && self.heirs.last() != Some(&(heir, ancestor)) {
            if self.nodes[heir].mention().is_none() {
                self.nodes[heir].mention = self.nodes[ancestor].mention;
            }
            self.heirs.push((heir, ancestor));
        }
    }

    pub(crate) fn touch(&mut self, inst: Value) -> &mut Node {
        if let Some(block) = self.block_of(inst) {
            self.add_marks(inst, Marks::EDITED);
            self.touch_block(block);
        }
        &mut self.nodes[inst]
    }

    /// Sets the flags of a modelled instruction other than a call.
    pub fn set_flags(&mut self, inst: Value, flags: Flags) {
        if self.flags(inst) != flags {
            self.touch(inst).inst.flags = flags;
        }
    }

    /// Sets one operand of a modelled instruction other than a call.
    pub fn set_operand(&mut self, inst: Value, index: usize, operand: Value) {
        let Node { first, count, .. } = *self.touch(inst);
        self.operands[first as usize..][..count as usize][index] = operand;
    }

    /// Sets all operands of a modelled instruction other than a call.
    pub fn set_operands(&mut self, inst: Value, operands: &[Value]) {
        let first = self.operands.len() as u32;
        self.operands.extend_from_slice(operands);
        let node = self.touch(inst);
        (node.first, node.count) = (first, operands.len() as u32);
    }

    /// Gives an instruction the operands and detail of `model`, which is in no block.
    pub fn edit_to_match(&mut self, inst: Value, model: Value) {
        if self.op(inst) == Op::Store {
            self.adopt_attachments(inst, model);
            // It takes on the stores that the model stands for.
            self.nodes[model].alias = inst.into();
        }
        let Node { first, count, inst: Inst { detail, .. }, .. } = self.nodes[model];
        let node = self.touch(inst);
        (node.first, node.count, node.inst.detail) = (first, count, detail);
    }

    /// The present sizes of the tables.
    #[inline]
    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint {
            nodes: self.nodes.len(),
            operands: self.operands.len(),
            constants: self.constants.len(),
            element_types: self.element_types.len(),
            heirs: self.heirs.len(),
        }
    }

    /// Forgets the values made since `checkpoint`, none of which may have been placed or used.
    pub fn roll_back(&mut self, checkpoint: Checkpoint) {
        self.attached.forget(checkpoint.nodes..self.nodes.len());
        let mut nodes = Vec::from(std::mem::take(&mut self.nodes));
        nodes.truncate(checkpoint.nodes);
        self.nodes = nodes.into();
        self.operands.truncate(checkpoint.operands);
        self.constants.truncate(checkpoint.constants);
        self.element_types.truncate(checkpoint.element_types);
        self.heirs.truncate(checkpoint.heirs);
        while self.constant_casts.pop_if(|cast| cast.index() >= checkpoint.nodes).is_some() {}
    }
}
