//! Decides what each version does to its key's row, from its kind and its sequence groups alone.

use arrow::array::{Array, ArrayRef, DynComparator};

use super::Rules;
use super::rules::Deletes;
use crate::error::Result;
use crate::merge::Versions;
use crate::merge::merger::comparator;
use crate::types::row_kind::{DELETE, INSERT, is_retraction};

#[derive(Clone, Copy, PartialEq)]
pub enum Op {
    Add,
    Retract,
    /// The late forms are for a version whose sequence group is behind the row's.
    AddLate,
    RetractLate,
    /// The version's value replaces whatever is held.
    Set,
}

/// What the columns of one sequence group, or those of none, do for each key.
#[derive(Default)]
pub struct Steps {
    pub versions: Vec<u32>,
    pub ops: Vec<Op>,
    /// Where each key's steps end.
    pub ends: Vec<u32>,
    /// Whether each version of each key has one step, which adds it or sets the first value.
    pub plain: bool,
}

impl Steps {
    fn push(&mut self, version: u32, op: Op) {
        self.versions.push(version);
        self.ops.push(op);
    }

    fn end_key(&mut self) {
        self.ends.push(self.versions.len() as u32);
    }
}

/// A sequence group as it goes through a key's versions.
struct Lane {
    steps: Steps,
    fields: Vec<(ArrayRef, DynComparator)>,
    removes: bool,
    /// The version whose sequence values the row has.
    held: Option<u32>,
}

impl Lane {
    /// `None` if the version leaves this group out.
    fn is_current(&self, version: u32) -> Option<bool> {
        let order = |held: u32| {
            self.fields.iter().map(|(_, compare)| compare(version as usize, held as usize)).find(|order| order.is_ne())
        };
        let present = self.fields.iter().any(|(values, _)| values.is_valid(version as usize));
        present.then(|| self.held.and_then(order).is_none_or(|order| order.is_gt()))
    }
}

pub struct Plan {
    ungrouped: Steps,
    lanes: Vec<Lane>,
    /// For each key, the version that gives its row a sequence number, and the row's kind.
    pub newest: Vec<u32>,
    pub kinds: Vec<i8>,
}

impl Plan {
    pub fn new<'a>(
        rules: &Rules,
        versions: &Versions<'_>,
        groups: impl Iterator<Item = &'a [u32]>,
        folds_singles: bool,
    ) -> Result<Plan> {
        let field = |column: &usize| {
            let values = versions.column(*column)?;
            comparator(&values, false).map(|compare| (values, compare))
        };
        let mut plan = Plan { ungrouped: Steps::default(), lanes: Vec::new(), newest: Vec::new(), kinds: Vec::new() };
        for group in &rules.groups {
            let fields = group.fields.iter().map(field).collect::<Result<_>>()?;
            plan.lanes.push(Lane { steps: Steps::default(), fields, removes: group.removes, held: None });
        }
        plan.ungrouped.plain = !is_retraction(versions.kinds.iter().fold(0, |all, kind| all | kind));
        plan.ungrouped.versions.reserve(versions.len());
        plan.ungrouped.ops.reserve(versions.len());
        for group in groups {
            let (newest, kind) = match group {
                [only] if !folds_singles => {
                    plan.set(*only);
                    (*only, versions.kinds[*only as usize])
                }
                _ => plan.add_key(rules, &versions.kinds, group)?,
            };
            plan.newest.push(newest);
            plan.kinds.push(kind);
            plan.ungrouped.end_key();
            for lane in &mut plan.lanes {
                lane.steps.end_key();
                lane.held = None;
            }
        }
        Ok(plan)
    }

    pub fn steps(&self, group: Option<usize>) -> &Steps {
        group.map_or(&self.ungrouped, |group| &self.lanes[group].steps)
    }

    fn add_key(&mut self, rules: &Rules, kinds: &[i8], group: &[u32]) -> Result<(u32, i8)> {
        let (mut newest, mut exists, mut removed) = (group[0], !rules.partial, false);
        for (index, &version) in group.iter().enumerate() {
            let kind = kinds[version as usize];
            let in_removing_group = |lane: &Lane| lane.removes && lane.is_current(version) == Some(true);
            if !is_retraction(kind) {
                // A removed row comes back only with a version that is not behind the removal.
                removed = removed && rules.deletes != Deletes::Remove && !self.lanes.iter().any(in_removing_group);
                self.ungrouped.push(version, Op::Add);
                self.in_lanes(version, Op::Add, Op::AddLate);
                (newest, exists) = (version, true);
                continue;
            }
            if rules.partial && index == 0 {
                self.set(version);
            }
            let removes =
                kind == DELETE && (rules.deletes == Deletes::Remove || self.lanes.iter().any(in_removing_group));
            removed = removes || removed && rules.partial;
            match rules.deletes {
                Deletes::Ignore => continue,
                Deletes::Refuse => return Err(rules.refusal()),
                _ if removes => self.set(version),
                _ if rules.partial => self.in_lanes(version, Op::Retract, Op::RetractLate),
                _ => self.ungrouped.push(version, Op::Retract),
            }
            newest = version;
        }
        Ok((newest, if exists && !removed { INSERT } else { DELETE }))
    }

    fn set(&mut self, version: u32) {
        self.ungrouped.push(version, Op::Set);
        for lane in &mut self.lanes {
            lane.steps.push(version, Op::Set);
            lane.held = Some(version);
        }
    }

    fn in_lanes(&mut self, version: u32, current: Op, late: Op) {
        for lane in &mut self.lanes {
            match lane.is_current(version) {
                Some(true) => {
                    lane.steps.push(version, current);
                    lane.held = Some(version);
                }
                Some(false) => lane.steps.push(version, late),
                None => {}
            }
        }
    }
}
