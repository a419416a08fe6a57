//! Random types, with every feature that bears on layout.

use ctf_reader::metadata::*;
use fastrand::Rng;

pub(crate) struct Generator {
    rng: Rng,
    /// Most traces have one byte order, and take a quicker path for it.
    orders: [ByteOrder; 2],
    names: Vec<String>,
    /// The small integers in sight, which can be lengths and tags.
    selectors: Vec<(FieldPath, Integer)>,
    scope: Scope,
    count: usize,
}

impl Generator {
    pub(crate) fn metadata(seed: u64) -> Metadata {
        let mut rng = Rng::with_seed(seed);
        let (little, big) = (ByteOrder::Little, ByteOrder::Big);
        let orders = [[little, little], [big, big], [little, big]][rng.usize(..3)];
        let mut this = Self {
            rng,
            orders,
            names: vec![],
            selectors: vec![],
            scope: Scope::EventHeader,
            count: 0,
        };
        let header = this.header();
        this.scope = Scope::CommonContext;
        let common = this.structure(1);
        this.scope = Scope::Payload;
        let shared = this.selectors.len();
        let events = (0..4).map(|id| {
            this.selectors.truncate(shared);
            EventClass::default().with_id(id as u64).with_payload(this.structure(3))
        });
        let stream = StreamClass::default()
            .with_events(events.collect::<Vec<_>>())
            .with_clock_id("clock".to_owned());
        let stream = stream.with_event_header(header).with_common_context(common);
        Metadata::new(Version::V1_8).with_clocks([Clock::new("clock")]).with_streams([stream])
    }

    /// An id and a timestamp, and at times an extended form as LTTng has it.
    fn header(&mut self) -> Type {
        let role = |this: &mut Self, size, role| Integer::new(this.bits(size)).with_roles([role]);
        let id = role(self, 2, Role::EventClassId);
        let size = self.rng.u64(1..=40);
        let mut rest = Type::from(role(self, size, Role::Timestamp));
        if self.rng.bool() {
            let extended = [
                ("id", role(self, 2, Role::EventClassId)),
                ("time", role(self, 48, Role::Timestamp)),
            ];
            let extended = Struct::new(extended.map(|(name, ty)| Member::new(name, ty)));
            let options = vec![option(0..=2, rest), option(3..=3, extended.into())];
            rest = Variant::new(FieldPath::new(Scope::EventHeader, ["id"]), id.clone(), options)
                .into();
        }
        if self.rng.u8(..4) == 0 {
            self.selectors.push((FieldPath::new(Scope::EventHeader, ["id"]), id.clone()));
        }
        Struct::new([Member::new("id", id), Member::new("rest", rest)]).into()
    }

    fn bits(&mut self, size_bits: u64) -> Bits {
        Bits::new(size_bits, self.orders[self.rng.usize(..2)])
            .with_alignment_bits([1, 1, 1, 2, 8, 8, 8, 16, 64][self.rng.usize(..9)] as u64)
            .with_reversed(self.rng.u8(..10) == 0)
    }

    fn structure(&mut self, depth: u32) -> Type {
        let members: Vec<_> = (0..self.rng.usize(..6)).map(|_| self.member(depth)).collect();
        Struct::new(members).with_minimum_alignment_bits(1u64 << self.rng.u8(..5)).into()
    }

    fn member(&mut self, depth: u32) -> Member {
        self.count += 1;
        let name = format!("f{}", self.count);
        self.names.push(name.clone());
        let ty = if self.rng.u8(..4) == 0 {
            let integer = Integer::new(self.bits(2));
            self.selectors.push((FieldPath::new(self.scope, self.names.clone()), integer.clone()));
            integer.into()
        } else {
            self.any(depth)
        };
        self.names.pop();
        Member::new(name, ty)
    }

    /// A type whose selectors are out of sight after it.
    fn enclosed(&mut self, depth: u32) -> Type {
        let known = self.selectors.len();
        let ty = self.any(depth - 1);
        self.selectors.truncate(known);
        ty
    }

    fn length(&mut self) -> Length {
        match (self.rng.u8(..4), self.rng.choice(&self.selectors)) {
            (0, _) => Length::Prefix(Integer::new(self.bits(2))),
            (1 | 2, Some((path, _))) => Length::Field(path.clone()),
            _ => Length::Fixed(self.rng.u64(..4)),
        }
    }

    fn any(&mut self, depth: u32) -> Type {
        let size = if self.rng.bool() { 8 << self.rng.u8(..4) } else { self.rng.u64(1..=80) };
        match (
            self.rng.u8(..if depth == 0 { 9 } else { 15 }),
            self.rng.choice(&self.selectors).cloned(),
        ) {
            (0, _) => Text::new(Encoding::Utf8).into(),
            (1, _) => Text::new(Encoding::Utf8).with_length(self.length()).into(),
            (2, _) => Blob::new(self.length()).into(),
            (3, _) => Integer::default().with_signed(self.rng.bool()).into(),
            (4, _) => {
                Integer::new(self.bits(size % 16 + 1).with_alignment_bits(1u64).with_unit_bits(16))
                    .into()
            }
            (5, _) => Float::new(self.bits(64)).expect("it is a double").into(),
            (9 | 10, _) => self.structure(depth - 1),
            (11 | 12, _) => {
                let length = self.length();
                Array::new(self.enclosed(depth), length)
                    .with_minimum_alignment_bits(1u64 << self.rng.u8(..5))
                    .into()
            }
            (13, Some((path, tag))) => Variant::new(
                path,
                tag,
                vec![option(0..=0, self.enclosed(depth)), option(1..=3, self.enclosed(depth))],
            )
            .into(),
            (14, Some((path, _))) => Optional::new(path, self.enclosed(depth))
                .with_ranges(Ranges::from_iter([1..=2]))
                .into(),
            _ => Integer::new(self.bits(size)).with_signed(self.rng.bool()).into(),
        }
    }
}

fn option(values: std::ops::RangeInclusive<i128>, ty: Type) -> VariantOption {
    VariantOption::new(Ranges::from_iter([values]), ty)
}
