//! `listagg`: joins strings, leaving out those that are blank.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, StringArray, StringBuilder};

use super::Source;
use super::aggregate::{Aggregate, run};
use crate::error::Result;
use crate::types::text::is_blank;

#[derive(Clone)]
pub struct Listagg {
    pub delimiter: String,
    pub distinct: bool,
}

struct Joiner<'a> {
    values: &'a StringArray,
    options: &'a Listagg,
}

impl<'a> Aggregate for Joiner<'a> {
    type Value = Cow<'a, str>;

    fn read(&self, version: usize) -> Result<Self::Value> {
        Ok(self.values.value(version).into())
    }

    fn add(&mut self, held: Option<Self::Value>, new: Option<Self::Value>) -> Result<Option<Self::Value>> {
        let Some(new) = new.filter(|new| !is_blank(new)) else { return Ok(held) };
        let Some(mut held) = held.filter(|held| !is_blank(held)) else { return Ok(Some(new)) };
        let delimiter = self.options.delimiter.as_str();
        if !self.options.distinct {
            held.to_mut().extend([delimiter, &new]);
            return Ok(Some(held));
        }
        for part in new.split(delimiter).filter(|part| !is_blank(part)) {
            if !held.split(delimiter).any(|known| known == part) {
                held.to_mut().extend([delimiter, part]);
            }
        }
        Ok(Some(held))
    }
}

pub fn fold(source: &Source<'_>, options: &Listagg) -> Result<ArrayRef> {
    let (array, mut results) = (source.values()?, StringBuilder::new());
    run(source, array.nulls(), Joiner { values: array.as_string(), options }, |text| {
        results.append_option(text);
        Ok(())
    })?;
    Ok(Arc::new(results.finish()))
}
