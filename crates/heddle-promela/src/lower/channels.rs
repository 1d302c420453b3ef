//! Where channels are kept, and the way from a `chan` value to one.
//!
//! A `chan` variable holds Spin's id, which for a local channel depends on what was created
//! before it. A handle names the storage: an index into the model's channels. Channels of one type
//! form a pool, with consecutive handles and an array for each field.

use std::ops::Range;
use std::sync::Arc;

use heddle_model::{
    Channel, Expr, Operator, Place, ProcessId, Queueing, Statement, Storage, Variable, VariableId, Width,
};
use rustc_hash::FxHashMap;

use super::Lowerer;
use crate::census::{Birth, Guess};
use crate::outline::scope::Origin;
use crate::outline::types::{ChannelType, Leaf, too_large};
use crate::syntax::ast::Reference;
use crate::syntax::{limits, quoted};
use crate::{Fallible, fail};

#[derive(Default)]
pub struct Channels {
    pub pools: Vec<Pool>,
    /// For each handle, its pool and how many of its owner's channels come before it.
    places: Vec<(usize, u32)>,
    /// For each owner, the handles of each leaf that creates channels.
    owned: FxHashMap<Option<ProcessId>, Vec<Range<u32>>>,
    /// The first handle of each variable that always holds the channels that it was declared with.
    pub named_by: FxHashMap<VariableId, u32>,
    /// How many exist, if that can change.
    count: Option<VariableId>,
    /// For each id, one more than its handle.
    directory: Option<VariableId>,
    /// The handle of the channel on which a rendezvous is offered.
    pub offered: Option<VariableId>,
    /// How many expressions so far look into a channel.
    pub questions: usize,
}

#[derive(Clone)]
pub struct Pool {
    pub ty: Arc<ChannelType>,
    pub handles: Range<u32>,
    /// The number of messages in each channel, which a rendezvous does not have.
    pub lengths: Option<VariableId>,
    /// The messages or, for a rendezvous, the offer.
    pub fields: Vec<VariableId>,
}

/// One pool that a `chan` value may lead to.
#[derive(Clone)]
pub struct Route {
    pub condition: Expr,
    pub pool: Pool,
    /// The channel's place in the pool, and the range that this lies in.
    pub slot: Expr,
    pub slots: Range<u32>,
}

pub struct Routes {
    /// Must run before anything else here is evaluated.
    pub prelude: Vec<Statement>,
    pub routes: Vec<Route>,
    /// Whether the value is no channel that exists.
    pub is_missing: Expr,
}

impl Channels {
    pub fn has_rendezvous(&self) -> bool {
        self.offered.is_some()
    }

    /// The first handle of each of the owner's leaves that creates channels.
    pub fn of_owner(&self, owner: Option<ProcessId>) -> impl Iterator<Item = u32> + use<> {
        self.owned.get(&owner).cloned().unwrap_or_default().into_iter().map(|handles| handles.start)
    }

    fn handles(&self, owner: Option<ProcessId>) -> Vec<u32> {
        self.owned.get(&owner).into_iter().flatten().cloned().flatten().collect()
    }

    fn route(&self, first: u32, index: Expr, within: Range<u32>) -> Route {
        let pool = self.pools[self.places[first as usize].0].clone();
        let offset = first - pool.handles.start;
        Route {
            condition: Expr::TRUE,
            pool,
            slot: index.plus(offset),
            slots: within.start + offset..within.end + offset,
        }
    }
}

impl Route {
    pub fn handle(&self) -> Expr {
        self.slot.clone().plus(self.pool.handles.start)
    }

    pub fn handles(&self) -> Range<u32> {
        self.slots.start + self.pool.handles.start..self.slots.end + self.pool.handles.start
    }

    pub fn length(&self) -> Option<Place> {
        self.pool.lengths.map(|lengths| Place::new(lengths, self.slot.clone(), self.slots.clone()))
    }

    pub fn queueing(&self, appends: bool) -> Option<Arc<Queueing>> {
        let (capacity, messages) = (self.pool.ty.capacity, self.pool.fields.clone());
        self.length().map(|length| Arc::new(Queueing { appends, length, capacity, messages }))
    }

    /// One field of the message at a position in the queue.
    pub fn field(&self, field: usize, position: Expr) -> Place {
        let (variable, capacity) = (self.pool.fields[field], self.pool.ty.capacity);
        if capacity == 0 {
            return Place::scalar(variable);
        }
        let position = if capacity == 1 { Expr::FALSE } else { position };
        let index = self.slot.clone().apply(Operator::Multiply, capacity).plus(position);
        Place::new(variable, index, self.slots.start * capacity..self.slots.end * capacity)
    }
}

impl<'a> Lowerer<'a> {
    pub(super) fn create_channels(&mut self) -> Fallible {
        let locals = self.processes().map(|(id, instance)| (Some(id), &instance.template.locals));
        let mut wanted: Vec<(Option<ProcessId>, u32, Leaf<'a>)> = Vec::new();
        let (mut total, mut values) = (0, 0);
        for (owner, scope) in [(None, &self.outline.globals)].into_iter().chain(locals) {
            let mut before = 0;
            let created = scope.variables.iter().filter(|declared| declared.origin != Origin::Parameter);
            for leaf in created.flat_map(|declared| declared.symbol.leaves()) {
                let Some(ty) = &leaf.symbol.channel else { continue };
                total += u64::from(leaf.length);
                if total > limits::CHANNELS {
                    return Err(too_large(&leaf.symbol.name, "channels", limits::CHANNELS));
                }
                values += u64::from(leaf.length) * u64::from(ty.capacity) * ty.fields.len() as u64;
                if values > limits::VALUES {
                    return Err(too_large(
                        &leaf.symbol.name,
                        "values in all channels together",
                        limits::VALUES,
                    ));
                }
                before += leaf.length;
                wanted.push((owner, before - leaf.length, leaf));
            }
        }
        let (mut numbers, mut groups) = (FxHashMap::default(), Vec::<Vec<usize>>::new());
        for (index, (_, _, leaf)) in wanted.iter().enumerate() {
            let group = *numbers.entry(&leaf.symbol.channel).or_insert(groups.len());
            groups.resize(groups.len().max(group + 1), Vec::new());
            groups[group].push(index);
        }
        let mut handles = vec![0..0; wanted.len()];
        for group in groups {
            let first = self.channels.places.len() as u32;
            for &index in &group {
                let (owner, before, leaf) = &wanted[index];
                handles[index] = self.add_channels(*owner, *before, leaf);
            }
            let ty = wanted[group[0]].2.symbol.channel.clone().expect("only leaves with channels are wanted");
            self.add_pool(ty, first..self.channels.places.len() as u32);
        }
        for ((owner, ..), handles) in wanted.iter().zip(handles) {
            self.channels.owned.entry(*owner).or_default().push(handles);
        }
        self.create_directory(total as u32);
        Ok(())
    }

    fn add_channels(&mut self, owner: Option<ProcessId>, before: u32, leaf: &Leaf) -> Range<u32> {
        let first = self.channels.places.len() as u32;
        let names = Variable {
            path: leaf.path.clone(),
            ..Variable::internal("", None, leaf.length, Width::BYTE, Storage::State)
        };
        for (index, ty) in (0..leaf.length).zip(leaf.symbol.channel.iter().cycle()) {
            let fields = ty.fields.iter().map(|field| field.format.clone()).collect();
            self.model().channels.push(Channel {
                name: names.element_name(index),
                owner,
                capacity: ty.capacity,
                fields,
            });
            self.channels.places.push((self.channels.pools.len(), before + index));
        }
        first..first + leaf.length
    }

    fn add_pool(&mut self, ty: Arc<ChannelType>, handles: Range<u32>) {
        let count = handles.len() as u32;
        let (length, storage) =
            if ty.capacity == 0 { (1, Storage::Scratch) } else { (count * ty.capacity, Storage::State) };
        let lengths = (ty.capacity > 0)
            .then(|| self.internal("lengths", None, count, Width::holding(ty.capacity), Storage::State));
        let fields = ty
            .fields
            .iter()
            .map(|field| self.internal("field", None, length, field.width, storage.clone()))
            .collect();
        if ty.capacity == 0 && self.channels.offered.is_none() {
            self.channels.offered = Some(self.internal("offered", None, 1, Width::INT, Storage::Scratch));
        }
        self.channels.pools.push(Pool { ty, handles, lengths, fields });
    }

    /// The directory is a constant if no id can belong to two channels.
    fn create_directory(&mut self, total: u32) {
        let width = Width::holding(total);
        let changes = |owner: &Option<ProcessId>| {
            owner.is_some_and(|owner| !self.instance(owner).permanent || self.first_id(Some(owner)).is_none())
        };
        let has_locals = self.channels.owned.keys().any(Option::is_some);
        if has_locals
            && (self.channels.owned.keys().any(changes) || self.processes().any(|(_, each)| !each.permanent))
        {
            self.channels.count = Some(self.internal("channels", None, 1, width, Storage::Derived));
            self.output.model.setup.extend(
                self.channels
                    .count
                    .map(|count| Place::scalar(count).store(self.channels.handles(None).len() as u32)),
            );
        }
        let mut table = vec![0; total as usize + 1];
        let is_constant = (0..total).all(|handle| {
            let entry = self.channel_id(handle).constant().and_then(|id| table.get_mut(id as usize));
            entry.is_some_and(|entry| std::mem::replace(entry, handle as i32 + 1) == 0)
        });
        let storage = if is_constant { Storage::Constant(table.into()) } else { Storage::Derived };
        self.channels.directory =
            Some(self.internal("directory", None, total + 1, Width::holding(total.max(1)), storage));
        let globals = self.enter_channels(None, true);
        self.model().setup.extend(globals);
    }

    /// One more than the number of channels that exist before the owner's, if that is fixed.
    fn first_id(&self, owner: Option<ProcessId>) -> Option<i32> {
        owner
            .map_or(Some(0), |owner| self.instance(owner).birth?.get(Birth::CHANNELS))
            .map(|before| before + 1)
    }

    pub(super) fn channel_count(&self) -> Expr {
        self.channels
            .count
            .map_or((self.channels.places.len() as u32).into(), |count| Place::scalar(count).load())
    }

    /// Valid while the channel's owner is the youngest process.
    pub(super) fn channel_id(&self, handle: u32) -> Expr {
        let (owner, (_, before)) =
            (self.output.model.channels[handle as usize].owner, self.channels.places[handle as usize]);
        match self.first_id(owner) {
            Some(first) => (first + before as i32).into(),
            None => {
                let owned: usize = self.channels.owned[&owner].iter().map(ExactSizeIterator::len).sum();
                self.channel_count().plus(before as i32 + 1 - owned as i32)
            }
        }
    }

    /// Enters the owner's channels in the directory, or removes them.
    fn enter_channels(&self, owner: Option<ProcessId>, exist: bool) -> Vec<Statement> {
        let directory =
            self.channels.directory.filter(|&directory| self.output.model.variables[directory].in_state());
        let within = 0..self.channels.places.len() as u32 + 1;
        let entries = directory.into_iter().flat_map(|directory| {
            self.channels.handles(owner).into_iter().map(move |handle| (directory, handle))
        });
        let store = |(directory, handle)| {
            Place::new(directory, self.channel_id(handle), within.clone())
                .store((handle + 1) * u32::from(exist))
        };
        entries.map(store).collect()
    }

    pub(super) fn check_channel_count(&mut self, child: ProcessId, template: usize) -> Vec<Statement> {
        match self.first_id(Some(child)).filter(|_| self.channels.owned.contains_key(&Some(child))) {
            Some(first) => {
                let refuted = self.refute(Guess::Value { template, position: Birth::CHANNELS });
                Statement::when(self.channel_count().apply(Operator::NotEqual, first - 1), refuted)
            }
            None => Vec::new(),
        }
    }

    fn count_channels(&self, owner: ProcessId, exist: bool) -> Option<Statement> {
        let owned = self.channels.handles(Some(owner)).len() as i32;
        let count = match (self.first_id(Some(owner)), exist) {
            (Some(first), _) => (first - 1 + owned * i32::from(exist)).into(),
            (None, true) => self.channel_count().plus(owned),
            (None, false) => self.channel_count().plus(-owned),
        };
        self.channels.count.filter(|_| owned > 0).map(|variable| Place::scalar(variable).store(count))
    }

    pub(super) fn open_channels(&self, owner: ProcessId) -> Vec<Statement> {
        self.count_channels(owner, true).into_iter().chain(self.enter_channels(Some(owner), true)).collect()
    }

    pub(super) fn close_channels(&mut self, owner: ProcessId) -> Vec<Statement> {
        let mut statements = self.enter_channels(Some(owner), false);
        statements.extend(self.count_channels(owner, false));
        for handle in self.channels.handles(Some(owner)) {
            let route = self.channels.route(handle, Expr::FALSE, 0..1);
            if let Some(length) = route.length() {
                let counter = self.model().temporary();
                let erase = (0..route.pool.fields.len())
                    .map(|field| route.field(field, Expr::Temporary(counter)).store(0));
                statements.extend(Statement::count(
                    counter,
                    Expr::FALSE,
                    length.clone().load(),
                    erase.collect(),
                ));
                statements.push(length.store(0));
            }
        }
        statements
    }

    pub(super) fn routes(&mut self, channel: &Reference) -> Fallible<Routes> {
        let (place, scalar) = self.access(channel)?.scalar(channel.span)?;
        if !scalar.is_channel {
            return fail(
                channel.span,
                format!("{} is not a channel", quoted(&self.sources.written(channel.span))),
            );
        }
        let mut prelude = Vec::new();
        if let Some(&first) = self.channels.named_by.get(&place.variable) {
            let index = self.hold(place.index, &mut prelude);
            return Ok(Routes {
                prelude,
                routes: vec![self.channels.route(first, index, place.within)],
                is_missing: Expr::FALSE,
            });
        }
        let directory =
            self.channels.directory.expect("channels are created before any statement is lowered");
        let (id, total) = (self.load(place), self.channels.places.len() as u32);
        let known = id.constant().filter(|id| (0..=total as i32).contains(id)).and_then(|id| {
            let globals = self.channels.handles(None);
            let global = (id as usize).checked_sub(1).and_then(|index| globals.get(index).copied());
            global.or_else(|| {
                (self.load(Place::element(directory, id as u32)).constant()? as u32).checked_sub(1)
            })
        });
        if let Some(handle) = known {
            let owner = self.output.model.channels[handle as usize]
                .owner
                .filter(|&owner| !self.outlives(owner, self.here.process));
            let condition = owner.map_or(Expr::TRUE, |owner| self.is_alive(owner));
            let route =
                Route { condition: condition.clone(), ..self.channels.route(handle, Expr::FALSE, 0..1) };
            return Ok(Routes { prelude, routes: vec![route], is_missing: !condition });
        }
        if id == Expr::FALSE || id.constant().is_some_and(|id| id as u32 > total) {
            return Ok(Routes { prelude, routes: Vec::new(), is_missing: Expr::TRUE });
        }
        let id = self.hold(id, &mut prelude);
        let entry = Place::new(directory, id.clone(), 0..total + 1).load();
        let entry = self.hold(
            id.apply(Operator::Below, self.channel_count().plus(1)).choose(entry, Expr::FALSE),
            &mut prelude,
        );
        let routes = self.channels.pools.iter().map(|pool| {
            let (slot, count) =
                (entry.clone().plus(-1 - pool.handles.start as i32), pool.handles.len() as u32);
            let condition = slot.clone().apply(Operator::Below, count);
            Route {
                condition,
                pool: pool.clone(),
                slot: if count == 1 { Expr::FALSE } else { slot },
                slots: 0..count,
            }
        });
        Ok(Routes { prelude, routes: routes.collect(), is_missing: entry.equals(0) })
    }
}
