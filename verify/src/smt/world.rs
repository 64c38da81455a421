//! Calls and memory as terms.
//!
//! The two functions must make the same calls and stores in the same order. What those return and
//! leave in memory is then unknown but shared. A load is known to be allowed only where the first
//! function touches the same bytes.

use castopt_ir::{Constant, Effects, Marks, Op, Promise, Type, Value};

use super::encode::{Encoded, Encoder, Lanes};
use super::term::{Sort, Term, Terms};
use super::value::{Lane, ORIGIN_BITS};
use crate::shape;

/// A byte of memory holds its bits, then its origin if it is of a pointer, then a poison bit.
const BYTE_BITS: u32 = 8 + ORIGIN_BITS + 1;

/// A call, a store, or a volatile or atomic load.
pub(super) struct Event<'t> {
    /// What must be the same in the other function's event, for the operands to be comparable.
    pub kind: String,
    pub reached: Term<'t>,
    /// When there has been undefined behaviour before it.
    pub undefined: Term<'t>,
    pub operands: Lanes<'t>,
    pub align: u64,
    /// The address space, first address and bytes of a plain store.
    stored: Option<(u32, Term<'t>, Vec<Term<'t>>)>,
    writes: bool,
}

/// A call that only computes, and perhaps reads memory.
struct PureCall<'t> {
    kind: String,
    reached: Term<'t>,
    operands: Lanes<'t>,
    /// The last event before it if it reads memory, and the last that may not have returned.
    moment: [Term<'t>; 2],
    results: Lanes<'t>,
}

/// Bytes that are loaded or stored.
struct Access<'t> {
    reached: Term<'t>,
    space: u32,
    address: Term<'t>,
    origin: Term<'t>,
    size: u64,
    align: u64,
    is_store: bool,
    last_call: Term<'t>,
}

/// All that one function does outside itself.
pub(super) struct World<'t> {
    pub events: Vec<Event<'t>>,
    pure_calls: Vec<PureCall<'t>>,
    accesses: Vec<Access<'t>>,
    allocas: Vec<(u64, u64)>,
    /// The number of the last event that has happened.
    last_event: Term<'t>,
    /// The number of the last that was not a plain store, and so may have freed memory.
    last_call: Term<'t>,
}

impl<'t> World<'t> {
    pub fn new(terms: &'t Terms) -> Self {
        let (events, pure_calls, accesses, allocas) = Default::default();
        let start = terms.number(32, 0);
        Self { events, pure_calls, accesses, allocas, last_event: start, last_call: start }
    }

    /// Whether a result that is shared might depend on a choice of this function.
    pub fn has_chosen_pure_calls(&self) -> bool {
        let mut operands = self.pure_calls.iter().flat_map(|call| &call.operands);
        operands.any(|lane| lane.terms().into_iter().any(Term::is_chosen_before))
    }
}

/// Whether each of `after` may stand for its lane of `before`.
pub(super) fn all_allowed<'t>(
    terms: &'t Terms,
    before: &[Lane<'t>],
    after: &[Lane<'t>],
) -> Term<'t> {
    terms.all(before.iter().zip(after).map(|(before, &after)| before.allows(after)))
}

impl<'t> Encoder<'_, 't> {
    fn shared_lanes(&self, ty: Type, name: &str) -> Encoded<Lanes<'t>> {
        let lane = |(index, ty)| {
            Lane::shared(self.terms, self.layout, ty, &format!("{name} lane {index}"))
        };
        Ok(self.lane_types(ty)?.into_iter().enumerate().map(lane).collect())
    }

    /// The opcode and lane types of an instruction, and the lanes of all its operands.
    fn signature(&mut self, inst: Value) -> Encoded<(String, Lanes<'t>)> {
        let function = self.function;
        let marks = function.marks(inst) & (Marks::VOLATILE | Marks::ATOMIC);
        let mut kind =
            format!("{} {marks:?} {:?}", function.op(inst), self.lane_types(function.ty(inst))?);
        let mut lanes = Vec::new();
        for &operand in function.operands(inst) {
            kind += &format!("{:?}", self.lane_types(function.ty(operand))?);
            if let Some(Constant::Carried(text)) = function.constant(operand)
                && function.ty(operand) == Type::METADATA
            {
                kind += &function.text(*text).escape_ascii().to_string();
            }
            lanes.extend(self.operand(operand)?);
        }
        Ok((kind, lanes))
    }

    fn record(&mut self, kind: String, operands: Lanes<'t>, align: u64) -> &mut Event<'t> {
        let (reached, undefined, world) = (self.reached, self.undefined, &mut self.world);
        world.events.push(Event {
            kind,
            reached,
            undefined,
            operands,
            align,
            stored: None,
            writes: true,
        });
        world.last_event =
            reached.then(self.terms.number(32, world.events.len() as u64), world.last_event);
        world.events.last_mut().expect("one has just been added")
    }

    /// A call, or any other instruction that is only known to do the same when given the same.
    pub(super) fn call(&mut self, inst: Value) -> Encoded<Lanes<'t>> {
        let (function, effects) = (self.function, self.function.effects(inst));
        let (kind, operands) = self.signature(inst)?;
        if effects.is_removable() {
            return self.pure_call(inst, kind, operands);
        }
        let accessed = match function.op(inst) {
            Op::Load => Some(inst),
            Op::Store => Some(function.operands(inst)[0]),
            _ => None,
        };
        let align = accessed.and_then(|value| shape::alignment(function, inst, function.ty(value)));
        self.record(kind, operands, align.unwrap_or(1)).writes = effects.contains(Effects::WRITES);
        let number = self.terms.number(32, self.world.events.len() as u64);
        self.world.last_call = self.reached.then(number, self.world.last_call);
        self.shared_lanes(function.ty(inst), &format!("event {}", self.world.events.len()))
    }

    fn pure_call(&mut self, inst: Value, kind: String, operands: Lanes<'t>) -> Encoded<Lanes<'t>> {
        let (terms, effects, position) =
            (self.terms, self.function.effects(inst), self.world.pure_calls.len());
        let name =
            format!("{} call {position}", if self.first.is_some() { "second" } else { "first" });
        let mut results = self.shared_lanes(self.function.ty(inst), &name)?;
        let moment = [self.world.last_event, self.world.last_call];
        // The call in the same position is the likeliest twin, so it has the last word.
        let known = &self.first.unwrap_or(&self.world).pure_calls;
        let mut is_safe = terms.bool(self.first.is_none() || !effects.contains(Effects::TRAPS));
        for twin in known.iter().chain(known.get(position)).filter(|twin| twin.kind == kind) {
            let same_memory =
                terms.bool(!effects.contains(Effects::READS)) | twin.moment[0].equals(moment[0]);
            // Within the first function, only equal arguments are known to give equal results.
            let is_mutual =
                terms.bool(self.first.is_some()) | all_allowed(terms, &operands, &twin.operands);
            let same = all_allowed(terms, &twin.operands, &operands) & is_mutual & same_memory;
            is_safe = is_safe | twin.reached & same & twin.moment[1].equals(moment[1]);
            results = twin
                .results
                .iter()
                .zip(results)
                .map(|(&yes, no)| Lane::choose(same, yes, no))
                .collect();
            self.check_size()?;
        }
        self.undefined_if(!is_safe);
        let call =
            PureCall { kind, reached: self.reached, operands, moment, results: results.clone() };
        self.world.pure_calls.push(call);
        Ok(results)
    }

    /// The two functions' `alloca`s of one size and alignment are paired in order.
    pub(super) fn alloca(&mut self, inst: Value) -> Encoded<Lanes<'t>> {
        let function = self.function;
        let measure = |ty| {
            let count = function
                .operands(inst)
                .first()
                .map_or(Some(1), |&count| function.int(count)?.to_u64())?;
            let size = shape::size(function, ty).filter(|_| !shape::has_scalable(function, ty))?;
            Some((size.checked_mul(count)?, shape::alignment(function, inst, ty)?))
        };
        let extent =
            function.element_type(inst).and_then(measure).ok_or("an `alloca` of no fixed size")?;
        let earlier = self.world.allocas.iter().filter(|&&other| other == extent).count();
        self.world.allocas.push(extent);
        let pointer =
            self.shared_lanes(function.ty(inst), &format!("alloca {extent:?} {earlier}"))?[0];
        Ok(vec![Lane { poison: self.terms.bool(false), ..pointer }])
    }

    /// Notes an access to a value of type `ty`, and gives the address of each byte.
    fn access(&mut self, inst: Value, ty: Type, pointer: Value) -> Encoded<Vec<Term<'t>>> {
        self.lane_types(ty)?;
        let size = self.layout.bits(ty).ok_or("a load or store of an aggregate")?.div_ceil(8);
        let align = shape::alignment(self.function, inst, ty).unwrap_or(1);
        self.touch(pointer, size, align, self.function.op(inst) == Op::Store)
    }

    /// Notes an access to `size` bytes, and gives the address of each.
    pub(super) fn touch(
        &mut self,
        pointer: Value,
        size: u64,
        align: u64,
        is_store: bool,
    ) -> Encoded<Vec<Term<'t>>> {
        let space = self.function.ty(pointer).address_space().unwrap_or(0);
        let pointer = self.defined_operand(pointer)?;
        let address = pointer.value.extract(0, self.layout.pointer(space).index_bits);
        let (reached, origin, last_call) = (self.reached, pointer.extra, self.world.last_call);
        let access = Access { reached, space, address, origin, size, align, is_store, last_call };
        if let Some(first) = self.first {
            let covers = first.accesses.iter().filter_map(|other| other.covers(&access));
            self.undefined_if(!self.terms.any(covers));
        }
        self.world.accesses.push(access);
        let byte = |offset| {
            if offset == 0 { address } else { address.op("bvadd", address.literal(offset)) }
        };
        Ok((0..size.into()).map(byte).collect())
    }

    /// Notes that the first function knows of bytes that can be read.
    pub(super) fn allow_reads(&mut self, pointer: Lane<'t>, ty: Type, promise: &Promise) {
        let space = ty.address_space().unwrap_or(0);
        self.world.accesses.push(Access {
            reached: self.reached,
            space,
            address: pointer.value.extract(0, self.layout.pointer(space).index_bits),
            origin: pointer.extra,
            size: promise.dereferenceable,
            align: promise.align.max(1),
            is_store: false,
            last_call: self.world.last_call,
        });
    }

    fn is_plain(&self, inst: Value) -> bool {
        !self.function.marks(inst).intersects(Marks::VOLATILE | Marks::ATOMIC | Marks::PINNED)
    }

    pub(super) fn load(&mut self, inst: Value) -> Encoded<Lanes<'t>> {
        if !self.is_plain(inst) {
            return self.call(inst);
        }
        let (ty, pointer) = (self.function.ty(inst), self.function.operands(inst)[0]);
        let space = self.function.ty(pointer).address_space().unwrap_or(0);
        let addresses = self.access(inst, ty, pointer)?;
        let bytes = addresses
            .into_iter()
            .map(|address| self.read(space, address))
            .collect::<Encoded<Vec<_>>>()?;
        let lanes = bytes.iter().map(|byte| Lane::new(byte.extract(0, 8), byte.is_negative()));
        let (mut lanes, bits) =
            (lanes.collect::<Vec<_>>(), self.layout.bits(ty).unwrap_or(0) as u32);
        if bits % 8 != 0 {
            let whole = self.regroup(&lanes, Type::int(bits.next_multiple_of(8)))[0];
            lanes = vec![Lane::new(whole.value.extract(0, bits), whole.poison)];
        }
        let mut lanes = self.regroup(&lanes, ty);
        for (index, lane) in lanes.iter_mut().enumerate().filter(|_| ty.is_ptr()) {
            lane.extra = bytes[index * lane.value.width() as usize / 8].extract(8, ORIGIN_BITS);
        }
        Ok(lanes)
    }

    /// The byte that the latest event to touch `address` has left there.
    pub(super) fn read(&self, space: u32, address: Term<'t>) -> Encoded<Term<'t>> {
        let unknown = |event| {
            self.terms.unknown(
                &format!("memory {space} {event}"),
                &[address],
                Sort::Bits(BYTE_BITS),
            )
        };
        let mut byte = unknown(0);
        for (event, number) in self.world.events.iter().zip(1..).filter(|(event, _)| event.writes) {
            let after = match &event.stored {
                Some((own, start, bytes)) if *own == space => {
                    let offset = address.op("bvsub", *start);
                    bytes.iter().zip(0..).fold(byte, |old, (&new, at)| {
                        offset.equals(offset.literal(at)).then(new, old)
                    })
                }
                _ => unknown(number),
            };
            byte = event.reached.then(after, byte);
            self.check_size()?;
        }
        Ok(self.constant_byte(space, address, byte))
    }

    pub(super) fn store(&mut self, inst: Value) -> Encoded<()> {
        if !self.is_plain(inst) {
            return self.call(inst).map(drop);
        }
        let (function, terms) = (self.function, self.terms);
        let (value, pointer) = (function.operands(inst)[0], function.operands(inst)[1]);
        let (ty, space) = (function.ty(value), function.ty(pointer).address_space().unwrap_or(0));
        let address = self.access(inst, ty, pointer)?[0];
        let (lanes, bits) = (self.operand(value)?, self.layout.bits(ty).unwrap_or(0) as u32);
        let mut padded = lanes.clone();
        if bits % 8 != 0 {
            let whole = self.regroup(&lanes, Type::int(bits))[0];
            padded =
                vec![Lane::new(whole.value.resize(bits.next_multiple_of(8), false), whole.poison)];
        }
        let mut bytes = self.regroup(&padded, Type::I8);
        for (index, byte) in bytes.iter_mut().enumerate() {
            let origin =
                ty.is_ptr().then(|| lanes[index * 8 / lanes[0].value.width() as usize].extra);
            byte.extra = origin.unwrap_or(terms.number(ORIGIN_BITS, 0));
        }
        self.write(space, address, bits.into(), bytes);
        Ok(())
    }

    /// Records a store of so many bits, as bytes that each have an origin.
    pub(super) fn write(&mut self, space: u32, address: Term<'t>, bits: u64, mut bytes: Lanes<'t>) {
        let pack = |byte: &Lane<'t>| byte.poison.to_bit().concat(byte.extra).concat(byte.value);
        let stored = Some((space, address, bytes.iter().map(pack).collect()));
        bytes.push(Lane::new(address, self.terms.bool(false)));
        self.record(format!("store of {bits} bits to space {space}"), bytes, 1).stored = stored;
    }
}

impl<'t> Access<'t> {
    /// When this access being allowed shows that `other` is; `None` if it never does.
    fn covers(&self, other: &Self) -> Option<Term<'t>> {
        let spare = self.size.checked_sub(other.size)?;
        if self.space != other.space || self.align < other.align || other.is_store && !self.is_store
        {
            return None;
        }
        let offset = other.address.op("bvsub", self.address);
        let is_aligned = offset.op("bvand", offset.literal(i128::from(other.align) - 1)).is_zero();
        let is_inside = self.address.equals(other.address)
            | !offset.literal(spare.into()).less(offset, false) & is_aligned;
        Some(
            self.reached
                & self.origin.equals(other.origin)
                & self.last_call.equals(other.last_call)
                & is_inside,
        )
    }
}
