//! Runs the statements of one rule.

use std::borrow::Cow;
use std::sync::Arc;

use smallvec::SmallVec;

use super::{Env, Fault};
use crate::marking::{Call, Tokens};
use crate::net::{End, Expr, Key, Pattern, Pick, PlaceKind, Source, Stmt, Target};
use crate::{EventId, LocalId, Marking, Model, PlaceId, SortShort, StateId, Value, Values};

/// A rule's statements, part of the way through.
pub(super) struct Execution<'a> {
    pub(super) env: Env<'a>,
    /// Where the current call goes. It moves last, so its fields stay readable.
    pub(super) next_state: Option<(StateId, Values)>,
    choices: Choices,
    /// The marking and the call from which each run starts.
    start: (&'a Marking, &'a Call),
}

/// Which token each round, or `take` from a bag, picks, as (picked, alternatives): an odometer.
#[derive(Default)]
struct Choices {
    digits: SmallVec<[(usize, usize); 2]>,
    used: usize,
}

impl Choices {
    fn pick(&mut self, alternatives: usize) -> usize {
        if self.used == self.digits.len() {
            self.digits.push((0, alternatives));
        }
        self.used += 1;
        self.digits[self.used - 1].0
    }

    /// Turns to the next combination. After the last, it returns false and is as new.
    fn advance(&mut self) -> bool {
        self.used = 0;
        while let Some((picked, all)) = self.digits.pop() {
            if picked + 1 < all {
                self.digits.push((picked + 1, all));
                return true;
            }
        }
        false
    }
}

impl<'a> Execution<'a> {
    pub(super) fn new(model: &'a Model, marking: &'a Marking, call: &'a Call) -> Self {
        Self {
            env: Env::new(model, marking, Some(call)),
            next_state: None,
            choices: Choices::default(),
            start: (marking, call),
        }
    }

    /// The state whose rules it runs.
    pub(super) fn state(&self) -> StateId {
        self.start.1.state
    }

    /// Passes each way in which `body` runs to its end to `done`, and tells whether there was one.
    pub(super) fn each(
        &mut self,
        body: &[Stmt],
        done: &mut dyn FnMut(&mut Self) -> Result<(), Fault>,
    ) -> Result<bool, Fault> {
        let mut enabled = false;
        loop {
            if self.run_all(body)? {
                enabled = true;
                done(self)?;
            }
            self.rewind();
            if !self.choices.advance() {
                return Ok(enabled);
            }
        }
    }

    /// Undoes the statements. The names that they bound stay, for the results of a case.
    fn rewind(&mut self) {
        let (marking, call) = self.start;
        if matches!(self.env.marking, Cow::Owned(_)) {
            self.env.marking = Cow::Borrowed(marking);
        }
        if !matches!(self.env.call, Some(Cow::Borrowed(_))) {
            self.env.call = Some(Cow::Borrowed(call));
        }
        self.next_state = None;
    }

    /// The marking as the statements left it, without regard to the current call. It rewinds.
    pub(super) fn take_marking(&mut self) -> Marking {
        let marking = std::mem::replace(&mut self.env.marking, Cow::Borrowed(self.start.0));
        self.rewind();
        marking.into_owned()
    }

    fn run_all(&mut self, body: &[Stmt]) -> Result<bool, Fault> {
        for stmt in body {
            if !self.run(stmt)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Runs one statement. False means that it disables the rule.
    pub(super) fn run(&mut self, stmt: &Stmt) -> Result<bool, Fault> {
        match stmt {
            Stmt::When(condition) => return self.env.truth(&condition.expr),
            Stmt::Take {
                place,
                end,
                weight,
                pattern,
                ..
            } => return self.take(*place, *end, weight, pattern),
            Stmt::If(condition, then, otherwise) => {
                let chosen = if self.env.truth(condition)? {
                    then
                } else {
                    otherwise
                };
                return self.run_all(chosen);
            }
            Stmt::For(pick, local, arms) => return self.run_for(*pick, *local, arms),
            Stmt::Let(local, value) => {
                let value = self.env.eval(value)?;
                self.env.bind(*local, value);
            }
            Stmt::Put { place, .. } if self.withholds(*place) => {}
            Stmt::Put {
                place,
                weight,
                token,
                key,
            } => self.put(*place, weight, token, *key)?,
            Stmt::Round(slot, local) => return self.begin_round(*slot, *local),
            Stmt::Assign(target, value) => {
                let value = self.env.eval(value)?;
                self.assign(target, value)?;
            }
            Stmt::Goto {
                call,
                state,
                fields,
            } => self.goto(call, *state, fields)?,
        }
        Ok(true)
    }

    pub(super) fn weight(&mut self, weight: &Option<Expr>) -> Result<i64, Fault> {
        weight
            .as_ref()
            .map_or(Ok(1), |weight| self.env.eval(weight)?.amount())
    }

    fn take(
        &mut self,
        place: PlaceId,
        end: End,
        weight: &Option<Expr>,
        pattern: &Pattern,
    ) -> Result<bool, Fault> {
        let amount = self.weight(weight)?;
        let spare = self.env.marking.places[place].count() - amount;
        if spare < 0 {
            return Ok(false);
        }
        self.env.note_margin(place, spare);
        let from_bag = self.is_bag(place);
        let tokens = match &mut self.env.marking.to_mut().places[place] {
            Tokens::Count(count) => {
                *count -= amount;
                return Ok(true);
            }
            Tokens::Colored(tokens) => tokens,
        };
        let first = match end {
            End::Oldest => 0,
            End::Newest => spare as usize,
        };
        let taken = match weight {
            Some(_) => {
                let taken = tokens.drain(first..first + amount as usize);
                Value::List(Arc::new(taken.collect()))
            }
            None if from_bag => tokens.remove(self.choices.pick(tokens.len())),
            None => tokens.remove(first),
        };
        self.matches(pattern, &taken)
    }

    fn matches(&mut self, pattern: &Pattern, value: &Value) -> Result<bool, Fault> {
        match (pattern, value) {
            (Pattern::Any, _) => {}
            (Pattern::Bind(local), _) => self.env.bind(*local, value.clone()),
            (Pattern::Equal(expected), _) => return Ok(self.env.eval(expected)? == *value),
            (Pattern::Tuple(patterns), Value::Tuple(parts)) => {
                for (pattern, part) in patterns.iter().zip(parts.iter()) {
                    if !self.matches(pattern, part)? {
                        return Ok(false);
                    }
                }
            }
            (Pattern::Tuple(_), _) => return Err(Fault::Type),
        }
        Ok(true)
    }

    fn put(
        &mut self,
        place: PlaceId,
        weight: &Option<Expr>,
        token: &Option<Expr>,
        key: Option<Key>,
    ) -> Result<(), Fault> {
        let amount = self.weight(weight)?;
        let token = token
            .as_ref()
            .map(|token| self.env.eval(token))
            .transpose()?;
        let into_bag = self.is_bag(place);
        match (&mut self.env.marking.to_mut().places[place], token) {
            (Tokens::Count(count), _) => {
                *count = count.checked_add(amount).ok_or(Fault::Arithmetic)?
            }
            (Tokens::Colored(tokens), _) if amount > Fault::MAX_TOKENS - tokens.len() as i64 => {
                return Err(Fault::Overfull);
            }
            (Tokens::Colored(tokens), Some(token)) => {
                if let Some(key) = key {
                    tokens.retain(|old| key.of(old) != key.of(&token));
                }
                tokens.extend(std::iter::repeat_n(token, amount as usize));
                if into_bag {
                    tokens.sort_short();
                }
            }
            (Tokens::Colored(_), None) => return Err(Fault::Type),
        }
        Ok(())
    }

    fn begin_round(&mut self, slot: usize, local: LocalId) -> Result<bool, Fault> {
        let Value::List(mut left) = self.env.eval(&Expr::Slot(slot))? else {
            return Err(Fault::Type);
        };
        if left.is_empty() {
            return Ok(false);
        }
        let picked = self.choices.pick(left.len());
        self.env
            .bind(local, Arc::make_mut(&mut left).remove(picked));
        self.assign(&Target::Slot(slot), Value::List(left))?;
        Ok(true)
    }

    fn withholds(&self, place: PlaceId) -> bool {
        self.env.model.withholds && self.env.model.net().places[place].ordered
    }

    fn is_bag(&self, place: PlaceId) -> bool {
        matches!(self.env.model.net().places[place].kind, PlaceKind::Bag(..))
    }

    fn assign(&mut self, target: &Target, value: Value) -> Result<(), Fault> {
        let (owner, position) = match target {
            Target::Count(place) => {
                self.env.note_margin(*place, 0);
                let mut count = value.amount()?;
                if self.withholds(*place) {
                    count = count.min(self.env.marking.places[*place].count());
                }
                self.env.marking.to_mut().places[*place] = Tokens::Count(count);
                return Ok(());
            }
            Target::Slot(slot) => (self.current().map(Value::Call), *slot),
            Target::Field(owner, position) => (Some(self.env.eval(owner)?), *position),
        };
        let fields = match owner {
            Some(Value::Call(id)) if self.current() == Some(id) => {
                self.env.call.as_mut().map(|call| &mut call.to_mut().slots)
            }
            Some(Value::Call(id)) => {
                let mut calls = self.env.marking.to_mut().calls.iter_mut();
                calls.find(|call| call.id == id).map(|call| &mut call.slots)
            }
            Some(Value::Handle(var)) => {
                let mut handles = self.env.marking.to_mut().handles.iter_mut();
                handles
                    .find(|handle| handle.var == var)
                    .map(|handle| &mut handle.fields)
            }
            _ => None,
        };
        *fields
            .and_then(|fields| fields.get_mut(position))
            .ok_or(Fault::MissingField)? = value;
        Ok(())
    }

    fn current(&self) -> Option<EventId> {
        self.env.call.as_ref().map(|call| call.id)
    }

    fn run_for(
        &mut self,
        pick: Pick,
        local: LocalId,
        arms: &[(Source, Vec<Stmt>)],
    ) -> Result<bool, Fault> {
        let marking = &self.env.marking;
        let mut visits: Vec<(Value, &[Stmt])> = Vec::new();
        for (source, body) in arms {
            visits.extend(
                marking
                    .members(*source)
                    .into_iter()
                    .map(|member| (member, &body[..])),
            );
        }
        visits.sort_short_by_key(|(member, _)| match member {
            Value::Call(id) => Some((marking.queue.iter().position(|queued| queued == id), *id)),
            _ => None,
        });
        match pick {
            Pick::All => {}
            Pick::First => visits.truncate(1),
            Pick::Last => drop(visits.drain(..visits.len().saturating_sub(1))),
        }
        for (member, body) in visits {
            self.env.bind(local, member);
            if !self.run_all(body)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn goto(&mut self, call: &Option<Expr>, state: StateId, fields: &[Expr]) -> Result<(), Fault> {
        let fields: Values = self.env.eval_all(fields)?;
        match call.as_ref().map(|call| self.env.eval(call)).transpose()? {
            Some(Value::Call(id)) if self.current() != Some(id) => {
                let net = self.env.model.net();
                if self.env.model.withholds && net.states[state].ordered {
                    return Ok(());
                }
                let call = self
                    .env
                    .marking
                    .call(id)
                    .ok_or(Fault::MissingField)?
                    .clone();
                self.env
                    .marking
                    .to_mut()
                    .enter_state(net, call.moved_to(net, state, fields));
            }
            _ => self.next_state = Some((state, fields)),
        }
        Ok(())
    }

    /// The marking with the current call in it, as the statements left it.
    pub(super) fn keep_call(&mut self) -> Marking {
        let net = self.env.model.net();
        let call = self.env.call.take().map(Cow::into_owned);
        let next_state = self.next_state.take();
        let mut marking = self.take_marking();
        if let Some(call) = call {
            match next_state {
                Some((state, fields)) => {
                    marking.enter_state(net, call.moved_to(net, state, fields))
                }
                None if marking.call(call.id).is_none() => marking.enter_state(net, call),
                None => marking.store_call(call),
            }
        }
        marking
    }
}
