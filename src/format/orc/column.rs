//! Decodes one column of a stripe, with the columns nested in it.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{
    Date32Type, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type,
};
use foldhash::HashMap;
use orc_rust::proto::column_encoding::Kind as Layout;
use orc_rust::proto::stream::Kind as Part;
use orc_rust::proto::r#type::Kind;
use orc_rust::proto::{RowIndex, StripeFooter, Type};

use super::runs::{Bits, Encoding, Integers};
use super::stream::{Positions, Stream, Streams};
use super::timestamps::Clock;
use super::types;
use super::values::{Content, Dictionary, Picks, Span, spans};
use crate::error::Result;
use crate::types::Zone;
use crate::types::nested::{list_of, struct_of};

/// The bytes of the longest varint of a decimal.
const DECIMAL_BYTES: usize = 19;

pub struct Stripe<'a> {
    pub streams: &'a Streams,
    pub types: &'a [Type],
    pub footer: StripeFooter,
    /// By column and [`Part`].
    pub ranges: HashMap<(u32, i32), Range<u64>>,
    pub legacy_instants: bool,
}

impl Stripe<'_> {
    pub fn range(&self, column: u32, part: Part) -> Option<Range<u64>> {
        self.ranges.get(&(column, part.into())).cloned()
    }

    /// It has no entries if the file has none.
    pub fn row_index(&self, column: u32) -> Result<RowIndex> {
        self.streams.message(self.range(column, Part::RowIndex).unwrap_or_default())
    }

    /// A file names its writer's zone only if it has a column without one. Java always takes its own.
    fn zone(&self) -> Result<Zone> {
        self.footer.writer_timezone.as_deref().filter(|id| !id.is_empty()).map_or(Ok(Zone::Local), Zone::parse)
    }
}

pub struct Column {
    present: Option<Bits>,
    values: Values,
    /// Loaded only for a column that will seek.
    index: RowIndex,
}

enum Values {
    Booleans(Bits),
    Integers(Integers, Kind),
    Floats(Stream),
    Doubles(Stream),
    Decimals {
        unscaled: Stream,
        scales: Integers,
        precision: u8,
        scale: i8,
    },
    Timestamps {
        seconds: Integers,
        nanos: Integers,
        clock: Clock,
    },
    Bytes {
        lengths: Integers,
        bytes: Stream,
        content: Content,
    },
    Coded {
        codes: Integers,
        dictionary: Dictionary,
        content: Content,
    },
    /// With the items of a list, or the keys and values of a map.
    Lists(Integers, Vec<Column>),
    Structs(Vec<String>, Vec<Column>),
}

impl Column {
    pub fn new(stripe: &Stripe<'_>, id: u32, seeks: bool, depth: usize) -> Result<Column> {
        let of = types::find(stripe.types, id, depth)?;
        let layout = stripe.footer.columns.get(id as usize).ok_or_else(|| err!(Corrupt, "a column has no encoding"))?;
        let stream = |part| stripe.streams.open(stripe.range(id, part).unwrap_or_default());
        let encoding = match layout.kind() {
            Layout::Direct | Layout::Dictionary => Encoding::Version1,
            Layout::DirectV2 | Layout::DictionaryV2 => Encoding::Version2,
        };
        let integers = |part, signed| Integers::new(stream(part), encoding, signed);
        let children =
            || of.subtypes.iter().map(|child| Column::new(stripe, *child, seeks, depth + 1)).collect::<Result<_>>();
        let timestamps = |clock| Values::Timestamps {
            seconds: integers(Part::Data, true),
            nanos: integers(Part::Secondary, false),
            clock,
        };
        let strings = |content| -> Result<Values> {
            let mut lengths = integers(Part::Length, false);
            if matches!(layout.kind(), Layout::Direct | Layout::DirectV2) {
                return Ok(Values::Bytes { lengths, bytes: stream(Part::Data), content });
            }
            let (spans, total) = spans(&lengths.read(layout.dictionary_size() as usize)?)?;
            let dictionary = Dictionary::new(stream(Part::DictionaryData).take(total, 1)?, spans);
            Ok(Values::Coded { codes: integers(Part::Data, false), dictionary, content })
        };
        let values = match of.kind() {
            Kind::Boolean => Values::Booleans(Bits::new(stream(Part::Data))),
            Kind::Byte => Values::Integers(Integers::new(stream(Part::Data), Encoding::Bytes, true), Kind::Byte),
            kind @ (Kind::Short | Kind::Int | Kind::Long | Kind::Date) => {
                Values::Integers(integers(Part::Data, true), kind)
            }
            Kind::Float => Values::Floats(stream(Part::Data)),
            Kind::Double => Values::Doubles(stream(Part::Data)),
            Kind::Decimal => Values::Decimals {
                unscaled: stream(Part::Data),
                scales: integers(Part::Secondary, true),
                precision: of.precision() as u8,
                scale: of.scale() as i8,
            },
            Kind::Timestamp => timestamps(Clock::of_timestamps(stripe.zone()?)),
            Kind::TimestampInstant => {
                timestamps(Clock::of_instants(if stripe.legacy_instants { stripe.zone()? } else { Zone::UTC }))
            }
            Kind::Binary => strings(Content::Bytes)?,
            Kind::String | Kind::Varchar => strings(Content::Text)?,
            Kind::Char => strings(Content::PaddedText)?,
            Kind::List | Kind::Map => Values::Lists(integers(Part::Length, false), children()?),
            Kind::Struct | Kind::Union => Values::Structs(of.field_names.clone(), children()?),
        };
        let present = stripe.range(id, Part::Present).map(|_| Bits::new(stream(Part::Present)));
        Ok(Column { present, values, index: if seeks { stripe.row_index(id)? } else { RowIndex::default() } })
    }

    /// Moves to the first row of a stride.
    pub fn seek(&mut self, stride: usize) -> Result<()> {
        let to = &mut Positions(self.index.entry.get(stride).map_or([].iter(), |entry| entry.positions.iter()));
        self.present.as_mut().map_or(Ok(()), |present| present.seek(to))?;
        let seek_all = |columns: &mut [Column]| columns.iter_mut().try_for_each(|column| column.seek(stride));
        match &mut self.values {
            Values::Booleans(bits) => bits.seek(to),
            Values::Integers(integers, _) | Values::Coded { codes: integers, .. } => integers.seek(to),
            Values::Floats(bytes) | Values::Doubles(bytes) => bytes.seek(to),
            Values::Decimals { unscaled: bytes, scales: integers, .. }
            | Values::Bytes { bytes, lengths: integers, .. } => bytes.seek(to).and_then(|()| integers.seek(to)),
            Values::Timestamps { seconds, nanos, .. } => seconds.seek(to).and_then(|()| nanos.seek(to)),
            Values::Lists(lengths, children) => lengths.seek(to).and_then(|()| seek_all(children)),
            Values::Structs(_, children) => seek_all(children),
        }
    }

    /// Moves past `rows` rows, and gives the `wanted` among them, or all.
    pub fn read(&mut self, rows: usize, wanted: Option<&[u32]>) -> Result<ArrayRef> {
        let picks = Picks::new(rows, self.present.as_mut().map(|present| present.read(rows)).transpose()?, wanted);
        let count = picks.stored;
        let read_all = |columns: &mut [Column], rows| -> Result<Vec<ArrayRef>> {
            columns.iter_mut().map(|column| column.read(rows, None)).collect()
        };
        Ok(match &mut self.values {
            Values::Booleans(bits) => picks.take(BooleanArray::new(bits.read(count)?, None))?,
            Values::Integers(integers, kind) => match (integers.read(count)?, kind) {
                (values, Kind::Byte) => picks.primitive::<Int8Type, _>(&values, |value| value as i8),
                (values, Kind::Short) => picks.primitive::<Int16Type, _>(&values, |value| value as i16),
                (values, Kind::Int) => picks.primitive::<Int32Type, _>(&values, |value| value as i32),
                (values, Kind::Date) => picks.primitive::<Date32Type, _>(&values, |value| value as i32),
                (values, _) => picks.primitive::<Int64Type, _>(&values, |value| value),
            },
            Values::Floats(bytes) => {
                picks.primitive::<Float32Type, _>(bytes.take(count, 4)?.as_chunks().0, f32::from_le_bytes)
            }
            Values::Doubles(bytes) => {
                picks.primitive::<Float64Type, _>(bytes.take(count, 8)?.as_chunks().0, f64::from_le_bytes)
            }
            Values::Decimals { unscaled, scales, precision, scale } => {
                let values = decimals(unscaled, &scales.read(count)?, *scale)?;
                let array = picks.array::<Decimal128Type>(picks.gather(&values, 0, |value| value));
                Arc::new(array.with_precision_and_scale(*precision, *scale)?)
            }
            Values::Timestamps { seconds, nanos, clock } => {
                clock.array(&picks, &seconds.read(count)?, &nanos.read(count)?)?
            }
            Values::Bytes { lengths, bytes, content } => {
                let (spans, total) = spans(&lengths.read(count)?)?;
                picks.bytes(bytes.take(total, 1)?, &mut picks.gather(&spans, Span::default(), |span| span), *content)?
            }
            Values::Coded { codes, dictionary, content } => {
                let (codes, size) = (codes.read(count)?, dictionary.spans.len() as u64);
                let known = codes.iter().fold(true, |all, code| all & ((*code as u64) < size));
                ensure!(known, Corrupt, "a value is not in its dictionary");
                let mut spans = picks.gather(&codes, Span::default(), |code| dictionary.spans[code as usize]);
                picks.bytes(&dictionary.bytes, &mut spans, *content)?
            }
            Values::Lists(lengths, children) => {
                let (spans, total) = spans(&lengths.read(count)?)?;
                let offsets = OffsetBuffer::from_lengths(spans.iter().map(|span| span.length as usize));
                picks.take(list_of(offsets, read_all(children, total)?, None)?)?
            }
            Values::Structs(names, children) => picks.take(struct_of(names, read_all(children, count)?, None)?)?,
        })
    }
}

/// Each value has a scale of its own, since writers drop trailing zeros.
fn decimals(unscaled: &mut Stream, scales: &[i64], scale: i8) -> Result<Vec<i128>> {
    let rescale = |stored: &i64| {
        let (value, missing) = (unscaled.parse(DECIMAL_BYTES, |input| input.zigzag())?, i64::from(scale) - stored);
        let factor = u32::try_from(missing.unsigned_abs()).ok().and_then(|digits| 10i128.checked_pow(digits));
        let value =
            factor.and_then(|factor| if missing < 0 { Some(value / factor) } else { value.checked_mul(factor) });
        value.ok_or_else(|| err!(Corrupt, "a decimal has the scale {stored}"))
    };
    scales.iter().map(rescale).collect()
}
