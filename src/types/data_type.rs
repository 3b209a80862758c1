//! Paimon's type system, and its SQL spelling.

use std::fmt::{self, Display};

use crate::error::{Result, suggestion};

/// The length of STRING and BYTES.
pub const MAX_LENGTH: u32 = i32::MAX as u32;
/// How deep types may nest.
pub const MAX_DEPTH: usize = 32;

#[derive(Clone, Debug, PartialEq)]
pub struct DataType {
    pub kind: Kind,
    pub nullable: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Boolean,
    TinyInt,
    SmallInt,
    Int,
    BigInt,
    Float,
    Double,
    /// Precision and scale.
    Decimal(u8, u8),
    Char(u32),
    VarChar(u32),
    Binary(u32),
    VarBinary(u32),
    Date,
    Time(u8),
    Timestamp(u8),
    /// TIMESTAMP WITH LOCAL TIME ZONE.
    Instant(u8),
    Array(Box<DataType>),
    Multiset(Box<DataType>),
    Map(Box<DataType>, Box<DataType>),
    Row(Vec<Field>),
}

/// A column, or a member of a ROW. Its id outlives renames.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub id: i32,
    pub name: String,
    pub data_type: DataType,
    pub description: Option<String>,
    pub default_value: Option<String>,
}

static COUNT: DataType = DataType { kind: Kind::Int, nullable: false };

impl Kind {
    pub const STRING: Kind = Kind::VarChar(MAX_LENGTH);
    pub const BYTES: Kind = Kind::VarBinary(MAX_LENGTH);

    pub fn nullable(self) -> DataType {
        DataType { kind: self, nullable: true }
    }

    pub fn not_null(self) -> DataType {
        DataType { kind: self, nullable: false }
    }

    pub fn is_nested(&self) -> bool {
        matches!(self, Kind::Array(_) | Kind::Multiset(_) | Kind::Map(..) | Kind::Row(_))
    }

    pub fn is_integer(&self) -> bool {
        matches!(self, Kind::TinyInt | Kind::SmallInt | Kind::Int | Kind::BigInt)
    }

    pub fn is_float(&self) -> bool {
        matches!(self, Kind::Float | Kind::Double)
    }

    pub fn is_numeric(&self) -> bool {
        self.is_integer() || self.is_float() || matches!(self, Kind::Decimal(..))
    }

    pub fn is_string(&self) -> bool {
        matches!(self, Kind::Char(_) | Kind::VarChar(_))
    }

    pub fn is_binary(&self) -> bool {
        matches!(self, Kind::Binary(_) | Kind::VarBinary(_))
    }

    /// The types directly within it: an element, a key and a value, or a row's members.
    pub fn members(&self) -> Vec<&Kind> {
        match self {
            Kind::Array(element) => vec![&element.kind],
            Kind::Row(fields) => fields.iter().map(Field::kind).collect(),
            _ => self.entry_types().map_or(Vec::new(), |(key, value)| vec![&key.kind, &value.kind]),
        }
    }

    pub fn timestamp_precision(&self) -> Option<u8> {
        match self {
            Kind::Timestamp(precision) | Kind::Instant(precision) => Some(*precision),
            _ => None,
        }
    }

    /// The key and value types of a MAP, or of the map from element to count that stores a MULTISET.
    pub fn entry_types(&self) -> Option<(&DataType, &DataType)> {
        match self {
            Kind::Map(key, value) => Some((key, value)),
            Kind::Multiset(element) => Some((element, &COUNT)),
            _ => None,
        }
    }
}

impl Field {
    pub fn new(id: i32, name: impl Into<String>, data_type: DataType) -> Field {
        Field { id, name: name.into(), data_type, description: None, default_value: None }
    }

    pub fn kind(&self) -> &Kind {
        &self.data_type.kind
    }

    /// Gives this field, and then each one within it, the id after `highest`.
    pub fn assign_ids(&mut self, highest: &mut i32) {
        *highest += 1;
        self.id = *highest;
        self.data_type.assign_ids(highest);
    }
}

impl DataType {
    pub fn assign_ids(&mut self, highest: &mut i32) {
        match &mut self.kind {
            Kind::Array(element) | Kind::Multiset(element) => element.assign_ids(highest),
            Kind::Map(key, value) => [key, value].into_iter().for_each(|part| part.assign_ids(highest)),
            Kind::Row(fields) => fields.iter_mut().for_each(|field| field.assign_ids(highest)),
            _ => {}
        }
    }
}

impl Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Kind::Boolean => write!(f, "BOOLEAN"),
            Kind::TinyInt => write!(f, "TINYINT"),
            Kind::SmallInt => write!(f, "SMALLINT"),
            Kind::Int => write!(f, "INT"),
            Kind::BigInt => write!(f, "BIGINT"),
            Kind::Float => write!(f, "FLOAT"),
            Kind::Double => write!(f, "DOUBLE"),
            Kind::Decimal(precision, scale) => write!(f, "DECIMAL({precision}, {scale})"),
            Kind::Char(length) => write!(f, "CHAR({length})"),
            Kind::VarChar(MAX_LENGTH) => write!(f, "STRING"),
            Kind::VarChar(length) => write!(f, "VARCHAR({length})"),
            Kind::Binary(length) => write!(f, "BINARY({length})"),
            Kind::VarBinary(MAX_LENGTH) => write!(f, "BYTES"),
            Kind::VarBinary(length) => write!(f, "VARBINARY({length})"),
            Kind::Date => write!(f, "DATE"),
            Kind::Time(precision) => write!(f, "TIME({precision})"),
            Kind::Timestamp(precision) => write!(f, "TIMESTAMP({precision})"),
            Kind::Instant(precision) => write!(f, "TIMESTAMP({precision}) WITH LOCAL TIME ZONE"),
            Kind::Array(element) => write!(f, "ARRAY<{element}>"),
            Kind::Multiset(element) => write!(f, "MULTISET<{element}>"),
            Kind::Map(key, value) => write!(f, "MAP<{key}, {value}>"),
            Kind::Row(fields) => {
                let spell = |field: &Field| format!("`{}` {}", field.name.replace('`', "``"), field.data_type);
                write!(f, "ROW<{}>", fields.iter().map(spell).collect::<Vec<_>>().join(", "))
            }
        }
    }
}

impl Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.kind, if self.nullable { "" } else { " NOT NULL" })
    }
}

/// The index of the column with exactly this name.
pub fn find_column(fields: &[Field], name: &str) -> Result<usize> {
    let missing = || {
        err!(Invalid, "there is no column '{name:.200}'{}", suggestion(name, fields.iter().map(|field| &*field.name)))
    };
    fields.iter().position(|field| field.name == name).ok_or_else(missing)
}

/// Fails for a blank or repeated name, at any depth, and for types that nest too deep.
pub fn check_members(fields: &[Field]) -> Result<()> {
    fn within(kind: &Kind, depth: usize) -> Result<()> {
        ensure!(depth <= MAX_DEPTH + 1, Invalid, "a type nests more than {MAX_DEPTH} deep");
        let mut names = foldhash::HashSet::default();
        for field in if let Kind::Row(fields) = kind { &fields[..] } else { &[] } {
            ensure!(!field.name.trim().is_empty(), Invalid, "a column has no name");
            ensure!(names.insert(&field.name), Invalid, "two columns are named '{}'", field.name);
        }
        kind.members().into_iter().try_for_each(|member| within(member, depth + 1))
    }
    within(&Kind::Row(fields.into()), 0)
}
