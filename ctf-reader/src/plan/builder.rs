//! Compiles types into framing steps and into the nodes that find their fields.

use std::collections::HashMap;
use std::sync::Arc;

use ctf_metadata::{Bits, FieldPath, Ranges, Scope, Type, TypeKind};
use trace_bits::{BitField, align_up};

use super::{
    Access, Case, IntegerLayout, Node, Op, Program, QuickInteger, RareOp, Step, Target, UNSET,
};

/// Sizes are capped here, far beyond any file, so that framing can add them without overflow.
pub(super) const MAX_SIZE_BITS: u64 = 1 << 61;
/// Errors show this much of a field's path.
const MAX_PATH_BYTES: usize = 200;

/// The register of each field that another depends on. Register 0 is for lengths that no path names.
#[derive(Debug, Default)]
pub(super) struct Registers(HashMap<FieldPath, usize>);

pub(super) const SCRATCH_REGISTER: usize = 0;

impl Registers {
    /// Numbers the fields in `scopes` that `types` depend on, after the `taken` ones.
    pub(super) fn of<'a>(
        types: impl Iterator<Item = &'a Type>,
        scopes: impl std::ops::RangeBounds<Scope>,
        taken: usize,
    ) -> Self {
        let mut registers = HashMap::new();
        let mut add = |ty: &Type| {
            if let Some(path) = ty.depends_on().filter(|path| scopes.contains(&path.scope())) {
                let next = 1 + taken + registers.len();
                registers.entry(path.clone()).or_insert(next);
            }
        };
        types.for_each(|ty| ty.walk(&mut add));
        Self(registers)
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }
}

pub(super) struct Builder<'a> {
    registers: [&'a Registers; 2],
    /// Whether the trace could change byte order inside a byte.
    checks_order: bool,
    scope: Scope,
    names: Vec<Arc<str>>,
    pub(super) missing_slot: Option<u32>,
    pub(super) program: Program,
    run: Option<OpenRun>,
}

/// The run that the next fixed field can join.
#[derive(Clone, Copy)]
struct OpenRun {
    step: usize,
    slot: usize,
    alignment_bits: u64,
    size_bits: u64,
}

impl<'a> Builder<'a> {
    pub(super) fn new(registers: [&'a Registers; 2], checks_order: bool) -> Self {
        let (scope, program) = (Scope::PacketHeader, Program::default());
        Self {
            registers,
            checks_order,
            scope,
            names: Vec::new(),
            missing_slot: None,
            program,
            run: None,
        }
    }

    /// Adds a scope. `missing_slots` is where the flags of its members start, if it has any.
    pub(super) fn scope(&mut self, scope: Scope, ty: &Type, missing_slots: Option<usize>) -> Node {
        self.scope = scope;
        let access = self.structure(ty, missing_slots);
        self.node(ty, access, (0, 0))
    }

    pub(super) fn field(&mut self, ty: &Type) -> Node {
        let (access, place) = match (ty.kind(), ty.bits()) {
            (_, Some(bits)) => self.scalar(ty, bits),
            (TypeKind::Integer(integer), None) => {
                let (slot, is_signed, targets) =
                    (self.slots(1), integer.is_signed(), self.targets(ty));
                self.push_rare(RareOp::Varint { slot, is_signed, targets });
                (Access::Varint { is_signed }, (slot, 0))
            }
            (TypeKind::Text(text), _) => self.text(text),
            (TypeKind::Blob(blob), _) => self.blob(blob),
            (TypeKind::Array(array), _) => self.array(ty, array),
            (TypeKind::Variant(variant), _) => {
                let options =
                    variant.options().iter().map(|it| (it.name(), Some(it.ranges()), it.ty()));
                let (slot, options) = self.choice(variant.tag(), options, false);
                (Access::Variant(options.into()), (slot, 0))
            }
            (TypeKind::Optional(optional), _) => {
                self.forget_inner_registers();
                let only = (None, optional.ranges(), optional.content());
                let (slot, mut options) =
                    self.choice(optional.selector(), [only].into_iter(), true);
                (Access::Optional(options.swap_remove(0).into()), (slot, 0))
            }
            _ => (self.structure(ty, None), (0, 0)),
        };
        self.node(ty, access, place)
    }

    fn node(&self, ty: &Type, access: Access, (slot, offset_bits): (usize, u64)) -> Node {
        let (name, ty, missing_slot) = (Arc::default(), ty.clone(), self.missing_slot);
        let is_quick =
            missing_slot.is_none() && self.run.is_some_and(|run| run.alignment_bits >= 8);
        let quick = match access {
            Access::Unsigned(field) if is_quick => {
                field.at(offset_bits).map(|field| QuickInteger { field, sign_bit: 0 })
            }
            Access::Signed(field) if is_quick => {
                let sign_bit = 1 << (field.size_bits() - 1);
                field.at(offset_bits).map(|field| QuickInteger { field, sign_bit })
            }
            _ => None,
        };
        Node { quick, access, slot, offset_bits, missing_slot, name, ty }
    }

    fn structure(&mut self, ty: &Type, missing_slots: Option<usize>) -> Access {
        self.align(ty.alignment_bits());
        let inherited = self.missing_slot;
        let members = ty.members().iter().enumerate().map(|(index, member)| {
            self.missing_slot =
                missing_slots.and_then(|first| (first + index).try_into().ok()).or(inherited);
            let name = Arc::<str>::from(member.name());
            self.names.push(name.clone());
            let node = Node { name, ..self.field(member.ty()) };
            self.names.pop();
            node
        });
        let members = members.collect();
        self.missing_slot = inherited;
        Access::Struct(members)
    }

    fn scalar(&mut self, ty: &Type, bits: Bits) -> (Access, (usize, u64)) {
        let place @ (_, offset_bits) = self.place_bits(bits);
        let is_signed = ty.as_integer().is_some_and(|integer| integer.is_signed());
        let Some(integer) = integer_layout(bits, is_signed) else {
            self.mark(ty.roles(), offset_bits, bits.size_bits());
            return (Access::Wide(bits), place);
        };
        for target in self.targets(ty) {
            self.push_in_run(Op::Load { offset_bits, integer, target });
        }
        let access = match (ty.kind(), integer.is_reversed) {
            (TypeKind::Bool(_), _) => Access::Bool(integer.field),
            (TypeKind::Float(float), is_reversed) => {
                match (bits.size_bits(), float.exponent_bits()) {
                    (32, 8) if !is_reversed => Access::Float32(integer.field),
                    (64, 11) if !is_reversed => Access::Float64(integer.field),
                    (size, exponent @ ..=11) if size - exponent <= 53 => {
                        Access::OddFloat(integer, *float)
                    }
                    _ => Access::Wide(bits),
                }
            }
            (_, true) => Access::Reversed(integer),
            _ if is_signed => Access::Signed(integer.field),
            _ => Access::Unsigned(integer.field),
        };
        (access, place)
    }

    /// Finds the place of a fixed-size scalar.
    pub(super) fn place_bits(&mut self, bits: Bits) -> (usize, u64) {
        let (size_bits, mut alignment_bits) = (bits.size_bits(), bits.alignment_bits());
        if let Some(unit_bits) = bits.unit_bits() {
            match self.run.filter(|run| run.alignment_bits >= unit_bits) {
                Some(run) if run.size_bits % unit_bits + size_bits > unit_bits => {
                    alignment_bits = unit_bits
                }
                Some(_) => {}
                None => self.push_rare(RareOp::KeepInUnit { unit_bits, size_bits }),
            }
        }
        let place @ (_, offset_bits) = self.place(alignment_bits, size_bits);
        if self.checks_order && can_share_a_byte(bits) {
            self.push_in_run(Op::Rare(RareOp::Order { offset_bits, order: bits.byte_order() }));
        }
        place
    }

    /// Adds `size_bits` to the open run, or to a new one if its alignment is not known to suffice.
    pub(super) fn place(&mut self, alignment_bits: u64, size_bits: u64) -> (usize, u64) {
        let mut run = match self.run {
            Some(run) if run.alignment_bits >= alignment_bits => run,
            Some(run @ OpenRun { size_bits: 0, .. }) => OpenRun { alignment_bits, ..run },
            _ => {
                let (step, slot) = (self.program.steps.len(), self.slots(1));
                let op = Op::Run { slot, alignment_mask: 0, size_bits: 0 };
                self.program.steps.push(Step { op, fields: Vec::new() });
                OpenRun { step, slot, alignment_bits, size_bits: 0 }
            }
        };
        let offset_bits = align_up(run.size_bits, alignment_bits).min(MAX_SIZE_BITS);
        run.size_bits = offset_bits.saturating_add(size_bits).min(MAX_SIZE_BITS);
        let name = self.field_name();
        let step = &mut self.program.steps[run.step];
        let alignment_mask = run.alignment_bits.min(MAX_SIZE_BITS) - 1;
        step.op = Op::Run { slot: run.slot, alignment_mask, size_bits: run.size_bits };
        step.fields.push((run.size_bits, name));
        self.run = Some(run);
        (run.slot, offset_bits)
    }

    pub(super) fn align(&mut self, alignment_bits: u64) {
        if alignment_bits > 1 {
            self.place(alignment_bits, 0);
        }
    }

    fn choice<'t>(
        &mut self,
        tag: &FieldPath,
        options: impl Iterator<Item = (Option<&'t str>, Option<&'t Ranges>, &'t Type)>,
        is_optional: bool,
    ) -> (usize, Vec<Node>) {
        let slot = self.slots(1);
        let (mut cases, mut bodies, mut nodes) = (Vec::new(), Vec::new(), Vec::new());
        for (body, (name, ranges, ty)) in options.enumerate() {
            let is_true = [1..=i128::MAX];
            let ranges = ranges.map_or(&is_true[..], Ranges::as_slice);
            cases.extend(ranges.iter().map(|values| Case { values: values.clone(), body }));
            let (program, node) = self.apart(self.program.slots, |this| this.field(ty));
            self.program.slots = program.slots;
            bodies.push(program.steps);
            nodes.push(Node { name: name.unwrap_or_default().into(), ..node });
        }
        let register = self.register(tag);
        self.push_rare(RareOp::Choice { slot, register, cases, bodies, is_optional });
        (slot, nodes)
    }

    /// Compiles steps that stand apart from the current ones, with slots from `first_slot` on.
    pub(super) fn apart(
        &mut self,
        first_slot: usize,
        add: impl FnOnce(&mut Self) -> Node,
    ) -> (Program, Node) {
        let outer =
            std::mem::replace(&mut self.program, Program { steps: Vec::new(), slots: first_slot });
        let (run, missing_slot) = (self.run.take(), self.missing_slot.take());
        let node = add(self);
        (self.run, self.missing_slot) = (run, missing_slot);
        (std::mem::replace(&mut self.program, outer), node)
    }

    /// Clears the registers inside an optional, so that an absent one does not keep an earlier
    /// event's values.
    fn forget_inner_registers(&mut self) {
        let all = self.registers.into_iter().flat_map(|registers| &registers.0);
        let inner = all.filter(|(path, _)| {
            path.scope() == self.scope && path.names().starts_with(&self.names)
        });
        for register in inner.map(|(_, &register)| register).collect::<Vec<_>>() {
            self.push_in_run(Op::Rare(RareOp::Set { register, value: UNSET }));
        }
    }

    fn find_register(&self, path: &FieldPath) -> Option<usize> {
        self.registers.iter().find_map(|registers| registers.0.get(path).copied())
    }

    pub(super) fn register(&self, path: &FieldPath) -> usize {
        self.find_register(path).unwrap_or(usize::MAX)
    }

    /// Returns the register and the roles that need the value of the current field.
    fn targets(&self, ty: &Type) -> Vec<Target> {
        let register = self.find_register(&FieldPath::new(self.scope, self.names.clone()));
        register
            .map(Target::Register)
            .into_iter()
            .chain(ty.roles().iter().copied().map(Target::Role))
            .collect()
    }

    pub(super) fn mark(&mut self, roles: &[ctf_metadata::Role], offset_bits: u64, size_bits: u64) {
        for &role in roles {
            self.push_in_run(Op::Rare(RareOp::Mark { offset_bits, size_bits, role }));
        }
    }

    pub(super) fn slots(&mut self, count: usize) -> usize {
        self.program.slots += count;
        self.program.slots - count
    }

    /// Adds a step that does not advance the position, so the run stays open.
    pub(super) fn push_in_run(&mut self, op: Op) {
        self.program.steps.push(Step { op, fields: vec![(0, self.field_name())] });
    }

    pub(super) fn push(&mut self, op: Op) {
        self.push_in_run(op);
        self.run = None;
    }

    pub(super) fn push_rare(&mut self, op: RareOp) {
        self.push(Op::Rare(op));
    }

    fn field_name(&self) -> Arc<str> {
        let mut path = self.scope.tsdl_name().to_owned();
        for name in &self.names {
            let room = MAX_PATH_BYTES.saturating_sub(path.len());
            path.extend(".".chars().chain(name.escape_debug()).take(room));
        }
        path.into()
    }
}

pub(super) fn integer_layout(bits: Bits, is_signed: bool) -> Option<IntegerLayout> {
    let field = BitField::new(bits.size_bits().try_into().ok()?, bits.byte_order())?;
    Some(IntegerLayout { field, is_signed, is_reversed: bits.is_reversed() })
}

pub(super) fn can_share_a_byte(bits: Bits) -> bool {
    bits.alignment_bits() < 8 || !bits.size_bits().is_multiple_of(8)
}
