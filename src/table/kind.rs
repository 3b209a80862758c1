//! What a table's handle stands for: the stored rows, a system table of them, or plain files.

use std::sync::Arc;

use crate::error::{Result, suggestion};
use crate::files::Directory;
use crate::meta::Context;
use crate::options;
use crate::read::{SYSTEM_TABLES, SystemTable};
use crate::types::{self, Field};

const AUDIT_LOG: &str = "audit_log";

#[derive(Clone)]
pub enum Kind {
    Stored,
    /// The stored rows with their retractions, and with their kinds as text.
    AuditLog,
    System(&'static SystemTable),
    Files(Arc<Directory>),
}

/// What does some work for a Paimon table, or for one of plain files.
pub(super) enum Either<P, F> {
    Paimon(P),
    Files(F),
}

impl Kind {
    /// The kind that the part of a table's name after `$` selects.
    pub fn named(name: &str) -> Result<Kind> {
        let lower = name.to_lowercase();
        let names = || SYSTEM_TABLES.iter().map(|system| system.name).chain([AUDIT_LOG]);
        let system = SYSTEM_TABLES.iter().find(|system| system.name == lower).map(Kind::System);
        let known = system.or((lower == AUDIT_LOG).then_some(Kind::AuditLog));
        known.ok_or_else(|| err!(Unsupported, "Forebay has no system table '{name}'{}", suggestion(name, names())))
    }

    pub(super) fn directory(&self) -> Result<&Arc<Directory>> {
        if let Kind::Files(directory) = self {
            Ok(directory)
        } else {
            Err(err!(Internal, "the table is not of plain files"))
        }
    }

    /// The columns that scans refer to by index, and the order in which a host sees them.
    pub(super) fn columns(&self, table: &Context) -> Result<(Vec<Field>, Vec<usize>)> {
        if let Kind::Files(directory) = self {
            return Ok((directory.fields.clone(), directory.order.clone()));
        }
        let mut fields = if let Kind::System(system) = self { system.fields()? } else { table.schema.fields.clone() };
        let mut order = Vec::from_iter(0..fields.len());
        if let Kind::AuditLog = self {
            const NUMBERED: &str = "table-read.sequence-number.enabled";
            let numbered = options::is_on(&table.options.all, NUMBERED)?;
            ensure!(!numbered, Unsupported, "Forebay cannot read {AUDIT_LOG} with '{NUMBERED}' = 'true'");
            // It comes last here, so that the others keep their indexes.
            order.insert(0, fields.len());
            fields.push(Field::new(table.schema.highest_field_id + 1, "rowkind", types::Kind::STRING.not_null()));
        }
        Ok((fields, order))
    }
}
