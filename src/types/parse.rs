//! Reads a type from its SQL spelling.

use std::ops::RangeInclusive;
use std::str::FromStr;

use super::{DataType, Field, Kind, MAX_DEPTH, MAX_LENGTH};
use crate::error::{Error, Result};

impl FromStr for DataType {
    type Err = Error;

    fn from_str(text: &str) -> Result<DataType> {
        let mut parser = Parser { rest: text };
        let parsed = parser.data_type(0).and_then(|data_type| parser.end().map(|()| data_type));
        parsed.map_err(|error| error.within(format_args!("type '{text:.200}'")))
    }
}

/// Reads columns such as `id BIGINT NOT NULL, name STRING COMMENT 'who'`, as a schema that can create a table.
pub fn parse_columns(text: &str) -> Result<arrow::datatypes::Schema> {
    let mut parser = Parser { rest: text };
    let fields = parser.fields(0).and_then(|fields| parser.end().map(|()| fields));
    let fields = fields.map_err(|error| error.within(format_args!("columns '{text:.200}'")))?;
    Ok(arrow::datatypes::Schema::new(Vec::from_iter(fields.iter().map(Field::to_declared_arrow))))
}

struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    /// The next word, or the next character if it starts none.
    fn token(&mut self) -> &'a str {
        let text = self.rest.trim_start();
        let word = text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len());
        let (token, rest) = text.split_at(word.max(text.chars().next().map_or(0, char::len_utf8)));
        self.rest = rest;
        token
    }

    /// Consumes all of the tokens, or none.
    fn eat(&mut self, tokens: &str) -> bool {
        let start = self.rest;
        let found = tokens.split(' ').all(|token| self.token().eq_ignore_ascii_case(token));
        if !found {
            self.rest = start;
        }
        found
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        ensure!(self.eat(token), Invalid, "expected '{token}'");
        Ok(())
    }

    fn end(&self) -> Result<()> {
        ensure!(self.rest.trim().is_empty(), Invalid, "unexpected '{}'", self.rest.trim());
        Ok(())
    }

    fn number(&mut self, range: RangeInclusive<u32>) -> Result<u32> {
        let token = self.token();
        let number = token.parse().ok().filter(|number| range.contains(number));
        number.ok_or_else(|| err!(Invalid, "'{token}' is not a number from {} to {}", range.start(), range.end()))
    }

    fn argument(&mut self, default: u32, range: RangeInclusive<u32>) -> Result<u32> {
        if !self.eat("(") {
            return Ok(default);
        }
        let number = self.number(range)?;
        self.expect(")").map(|()| number)
    }

    /// Text between two `quote`s, in which a doubled one stands for itself.
    fn quoted(&mut self, quote: char) -> Result<Option<String>> {
        let Some(mut rest) = self.rest.trim_start().strip_prefix(quote) else { return Ok(None) };
        let mut text = String::new();
        loop {
            let (part, after) = rest.split_once(quote).ok_or_else(|| err!(Invalid, "a {quote} is not closed"))?;
            text += part;
            self.rest = after;
            let Some(more) = after.strip_prefix(quote) else { return Ok(Some(text)) };
            text.push(quote);
            rest = more;
        }
    }

    fn data_type(&mut self, depth: usize) -> Result<DataType> {
        ensure!(depth <= MAX_DEPTH, Invalid, "it nests more than {MAX_DEPTH} deep");
        let name = self.token().to_ascii_uppercase();
        let kind = match name.as_str() {
            "ARRAY" | "MULTISET" | "MAP" | "ROW" => self.nested(&name, depth + 1)?,
            _ => self.scalar(&name)?,
        };
        let nullable = self.eat("NULL") || !self.eat("NOT NULL");
        Ok(DataType { kind, nullable })
    }

    fn scalar(&mut self, name: &str) -> Result<Kind> {
        Ok(match name {
            "BOOLEAN" => Kind::Boolean,
            "TINYINT" => Kind::TinyInt,
            "SMALLINT" => Kind::SmallInt,
            "INT" | "INTEGER" => Kind::Int,
            "BIGINT" => Kind::BigInt,
            "FLOAT" => Kind::Float,
            "DOUBLE" => {
                self.eat("PRECISION");
                Kind::Double
            }
            "DECIMAL" | "DEC" | "NUMERIC" if self.eat("(") => {
                let precision = self.number(1..=38)?;
                let scale = if self.eat(",") { self.number(0..=precision)? } else { 0 };
                self.expect(")")?;
                Kind::Decimal(precision as u8, scale as u8)
            }
            "DECIMAL" | "DEC" | "NUMERIC" => Kind::Decimal(10, 0),
            "STRING" => Kind::STRING,
            "BYTES" => Kind::BYTES,
            "CHAR" => Kind::Char(self.argument(1, 1..=MAX_LENGTH)?),
            "VARCHAR" => Kind::VarChar(self.argument(1, 1..=MAX_LENGTH)?),
            "BINARY" => Kind::Binary(self.argument(1, 1..=MAX_LENGTH)?),
            "VARBINARY" => Kind::VarBinary(self.argument(1, 1..=MAX_LENGTH)?),
            "DATE" => Kind::Date,
            "TIME" => {
                let precision = self.argument(0, 0..=9)? as u8;
                self.eat("WITHOUT TIME ZONE");
                Kind::Time(precision)
            }
            "TIMESTAMP" | "TIMESTAMP_LTZ" => {
                let precision = self.argument(6, 0..=9)? as u8;
                self.eat("WITHOUT TIME ZONE");
                let zoned = name == "TIMESTAMP_LTZ" || self.eat("WITH LOCAL TIME ZONE");
                if zoned { Kind::Instant(precision) } else { Kind::Timestamp(precision) }
            }
            "VARIANT" | "BLOB" | "VECTOR" | "GEOMETRY" | "GEOGRAPHY" => {
                return Err(err!(Unsupported, "Forebay lacks the type {name}"));
            }
            _ => return Err(err!(Invalid, "'{name}' is no Paimon type")),
        })
    }

    fn nested(&mut self, name: &str, depth: usize) -> Result<Kind> {
        let close = if name == "ROW" && self.eat("(") { ")" } else { self.expect("<").map(|()| ">")? };
        let kind = match name {
            "ARRAY" => Kind::Array(self.data_type(depth)?.into()),
            "MULTISET" => Kind::Multiset(self.data_type(depth)?.into()),
            "MAP" => {
                let key = self.data_type(depth)?;
                self.expect(",")?;
                Kind::Map(key.into(), self.data_type(depth)?.into())
            }
            _ => Kind::Row(self.fields(depth)?),
        };
        self.expect(close).map(|()| kind)
    }

    fn fields(&mut self, depth: usize) -> Result<Vec<Field>> {
        let mut fields = Vec::new();
        while fields.is_empty() || self.eat(",") {
            let name = self.quoted('`')?.unwrap_or_else(|| self.token().into());
            let field = Field::new(0, name, self.data_type(depth)?);
            self.eat("COMMENT");
            fields.push(Field { description: self.quoted('\'')?, ..field });
        }
        Ok(fields)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_spellings_become_paimons_own() {
        for (given, spelt) in [
            ("timestamp_ltz(4) not null", "TIMESTAMP(4) WITH LOCAL TIME ZONE NOT NULL"),
            ("varchar(2147483647)", "STRING"),
            ("numeric(5)", "DECIMAL(5, 0)"),
            (
                "row(a int, `b``c` map<char,array<date not null>> 'it''s')",
                "ROW<`a` INT, `b``c` MAP<CHAR(1), ARRAY<DATE NOT NULL>>>",
            ),
        ] {
            assert_eq!(given.parse::<DataType>().unwrap().to_string(), spelt);
        }
    }

    #[test]
    fn bad_types_are_refused() {
        for bad in
            ["", "INT INT", "DECIMAL(39)", "DECIMAL(3, 4)", "ARRAY<INT", "ROW<`a INT>", &"ARRAY<".repeat(100_000)]
        {
            assert!(bad.parse::<DataType>().is_err(), "{bad:.20}");
        }
    }
}
