//! The function's own frame: its parameters and result, and its stack slots.

use castopt_ir::{Block, Detail, Inst, Op, Value};
use cranelift_codegen::entity::{EntitySet, SecondaryMap};
use cranelift_codegen::ir::{self, InstBuilder, StackSlotData, StackSlotKind};

use super::values::Home;
use super::{Lowered, Lowering, Parts};
use crate::shape::POINTER;
use crate::{Unsupported, runtime};

/// The most that Cranelift aligns a frame to, as a power of two.
const FRAME_ALIGN: u8 = 4;
const MAX_SLOT: u64 = 1 << 28;

#[derive(Default)]
pub(super) struct Frame {
    /// The `alloca`s that have no constant size, or may run more than once.
    growing: EntitySet<Value>,
    /// If there are any, where the address of the last that has run is kept.
    last_slot: Option<ir::StackSlot>,
    /// In a variadic function, where the registers that may hold arguments are kept.
    pub registers: Option<ir::StackSlot>,
    /// Where operands are left for a [`runtime::Wide`].
    pub scratch: Option<ir::StackSlot>,
}

impl Lowering<'_> {
    pub(super) fn new_slot(&mut self, bytes: u32) -> ir::StackSlot {
        // An `i64` slot with no written alignment has the preferred one, which may be the larger.
        let align = if bytes > 8 { FRAME_ALIGN } else { 3 };
        self.out.create_sized_stack_slot(StackSlotData::new(
            StackSlotKind::ExplicitSlot,
            bytes,
            align,
        ))
    }

    /// Finds the slots that cannot have a fixed place. Any cycle through a block has an edge that
    /// goes back over it in reverse postorder.
    pub(super) fn open_frame(&mut self, order: &[Block]) {
        let function = self.function;
        let (mut places, mut cycle_start) = (SecondaryMap::<Block, usize>::new(), usize::MAX);
        order.iter().enumerate().for_each(|(place, &block)| places[block] = place);
        for (place, &block) in order.iter().enumerate().rev() {
            cycle_start =
                function.successors(block).map(|it| places[it]).fold(cycle_start, usize::min);
            for alloca in function.insts(block).filter(|&inst| function.op(inst) == Op::Alloca) {
                let is_counted =
                    function.operands(alloca).iter().all(|&it| self.literal(it).is_some());
                if cycle_start <= place || !is_counted {
                    self.frame.growing.insert(alloca);
                }
            }
        }
        if !self.frame.growing.is_empty() {
            let (slot, null) = (self.new_slot(POINTER.bytes()), self.constant(POINTER, 0));
            self.ins().stack_store(POINTER, null, slot, 0);
            self.frame.last_slot = Some(slot);
        }
    }

    pub(super) fn take_params(&mut self, entry: Block) -> Lowered<()> {
        let natives = Parts::from_slice(self.out.block_params(self.block(entry)));
        let mut parts = self.received(&self.signature.params, &natives)?.into_iter();
        for &param in self.function.params() {
            let count = self.shapes.parts(self.function.ty(param))?.len();
            self.define(param, parts.by_ref().take(count).collect());
        }
        if self.signature.is_variadic {
            self.keep_registers(&natives[self.signature.params.len()..]);
        }
        Ok(())
    }

    pub(super) fn ret(&mut self, operands: &[Value]) -> Lowered<()> {
        let parts = operands.first().map(|&result| self.parts(result)).transpose()?;
        let results = self.sent(&self.signature.results, &parts.unwrap_or_default())?;
        self.restore_stack(None);
        self.ins().return_(&results);
        Ok(())
    }

    /// The size of what an `alloca` holds one of, and its alignment.
    fn slot_layout(&self, inst: Inst) -> Lowered<(u64, u64)> {
        let element = self.function.element_type(self.user).ok_or(Unsupported::Size)?;
        let align = match inst.detail {
            Detail::Align(shift) => Some(1 << shift),
            _ => self.shapes.layout.align(element, &self.function.types),
        };
        Ok((self.shapes.size(element)?, align.ok_or(Unsupported::Size)?))
    }

    /// Gives an instruction a place in the frame, if it is an `alloca` that can have one.
    pub(super) fn fixed_slot(&mut self, alloca: Value) -> Lowered<Option<Home>> {
        let (inst, operands) = (self.function.inst(alloca), self.function.operands(alloca));
        if inst.op != Op::Alloca || self.frame.growing.contains(alloca) {
            return Ok(None);
        }
        self.shapes.leaves(inst.ty)?;
        let (size, align) = self.slot_layout(inst)?;
        let count = operands.first().and_then(|&count| self.literal(count)).unwrap_or(1);
        let slack = if align > 1 << FRAME_ALIGN { align - 1 } else { 0 };
        let bytes =
            size.saturating_mul(count).max(align.min(1 << FRAME_ALIGN)).saturating_add(slack);
        if bytes >= MAX_SLOT {
            return Err(Unsupported::Alloca);
        }
        let slot = self.new_slot(bytes as u32);
        if slack == 0 {
            return Ok(Some(Home::Slot(slot)));
        }
        let past = self.ins().stack_addr(POINTER, slot, slack as i32);
        let aligned = self.ins().band_imm_u(past, !slack as i64);
        self.define(alloca, Parts::from_slice(&[aligned]));
        Ok(Some(self.tables.values[alloca].clone()))
    }

    pub(super) fn growing_slot(&mut self, inst: Inst, operands: &[Value]) -> Lowered {
        let (size, align) = self.slot_layout(inst)?;
        let [mut size, align] = [size, align.max(16)].map(|it| self.constant(POINTER, it.into()));
        if let &[count] = operands {
            let count = self.resized(count, POINTER, false)?;
            size = self.ins().imul(size, count);
        }
        let last = self.frame.last_slot.expect("the frame knows of this `alloca`");
        let last = self.ins().stack_addr(POINTER, last, 0);
        Ok(self.call_host(
            runtime::push_slot as *const () as usize,
            &[last, size, align],
            &[POINTER],
        )[0])
    }

    /// `llvm.stacksave`.
    pub(super) fn save_stack(&mut self) -> ir::Value {
        match self.frame.last_slot {
            Some(slot) => self.ins().stack_load(POINTER, POINTER, slot, 0),
            None => self.constant(POINTER, 0),
        }
    }

    /// Frees the growing slots that were made since `saved`, or else all of them.
    pub(super) fn restore_stack(&mut self, saved: Option<ir::Value>) {
        if let Some(slot) = self.frame.last_slot {
            let last = self.ins().stack_addr(POINTER, slot, 0);
            let kept = saved.unwrap_or_else(|| self.constant(POINTER, 0));
            self.call_host(runtime::pop_slots as *const () as usize, &[last, kept], &[]);
        }
    }
}
