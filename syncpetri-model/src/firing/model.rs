//! A net whose const parameters have values.

use std::sync::Arc;

use index_vec::IndexVec;

use super::auto::autos_of;
use super::{Env, Fault};
use crate::marking::{LiveHandle, Tokens};
use crate::net::{Domain, Expr, Invariant, Net, PlaceKind};
use crate::{ConstId, Marking, SortShort, StateId, Value, VarId};

/// An instance of a net, ready to fire.
#[derive(Clone, Debug)]
pub struct Model {
    net: Arc<Net>,
    args: Vec<i64>,
    pub(super) consts: IndexVec<ConstId, Value>,
    /// Every move asks for these, of every call in progress.
    pub(super) autos: IndexVec<StateId, [bool; 2]>,
    initial: Marking,
    /// Every execution asks for this.
    has_ordering: bool,
    /// See [`Self::withholding`].
    pub(super) withholds: bool,
}

impl Model {
    /// Gives the net's parameters these values.
    pub fn new(net: Arc<Net>, args: &[i64]) -> Result<Self, Fault> {
        let expected = net.params().count();
        if expected != args.len() {
            return Err(Fault::Arity {
                expected,
                given: args.len(),
            });
        }
        let mut model = Self {
            net: Arc::clone(&net),
            args: args.to_vec(),
            consts: args.iter().copied().map(Value::Int).collect(),
            autos: net.states.iter().map(autos_of).collect(),
            initial: Marking::default(),
            has_ordering: net.places.iter().any(|place| place.ordered)
                || net.states.iter().any(|state| state.ordered),
            withholds: false,
        };
        for definition in net.consts.iter().filter_map(|item| item.value.as_ref()) {
            let value = model.constant(definition)?;
            model.consts.push(value);
        }
        model.initial = model.build_initial()?;
        Ok(model)
    }

    /// Whether it has a place or a state that is `ordered`.
    pub fn has_ordering(&self) -> bool {
        self.has_ordering
    }

    /// The same instance, as it is to a call that has not synchronized with the one that fires: no
    /// rule adds a token to an `ordered` place, or moves another call to an `ordered` state.
    pub fn withholding(&self) -> Self {
        Self {
            withholds: true,
            ..self.clone()
        }
    }

    /// The net.
    pub fn net(&self) -> &Net {
        &self.net
    }

    /// The net's name with its arguments, as in `mpsc<1>`.
    pub fn name(&self) -> String {
        self.net.instance_name(&self.args)
    }

    /// The values of its parameters.
    pub fn args(&self) -> &[i64] {
        &self.args
    }

    /// The marking after the constructor.
    pub fn initial(&self) -> &Marking {
        &self.initial
    }

    /// The value of an expression that reads only constants.
    pub fn constant(&self, expr: &Expr) -> Result<Value, Fault> {
        Env::new(self, &self.initial, None).eval(expr)
    }

    /// The same, for an integer.
    pub fn integer(&self, expr: &Expr) -> Result<i64, Fault> {
        self.constant(expr)?.int()
    }

    /// The first invariant that `marking` breaks.
    pub fn broken_invariant(&self, marking: &Marking) -> Result<Option<&Invariant>, Fault> {
        for invariant in &self.net.invariants {
            if !Env::new(self, marking, None).truth(&invariant.condition.expr)? {
                return Ok(Some(invariant));
            }
        }
        Ok(None)
    }

    /// One value of `domain`, or none if it is empty. `pick(n)` chooses among `n` alternatives,
    /// and `fresh` numbers a new message.
    pub fn sample(
        &self,
        domain: &Domain,
        pick: &mut dyn FnMut(u64) -> u64,
        fresh: &mut dyn FnMut() -> u32,
    ) -> Result<Option<Value>, Fault> {
        Ok(match domain {
            Domain::Range(low, high) => {
                let low = self.integer(low)?;
                let high = self.integer(high)?;
                let size = high.abs_diff(low).saturating_add(1);
                (low <= high).then(|| Value::Int(low.saturating_add_unsigned(pick(size))))
            }
            Domain::Bool => Some(Value::Bool(pick(2) == 1)),
            Domain::Fresh(_) => Some(Value::Fresh(fresh())),
            Domain::Enum(color) => {
                let size = self.net.colors[*color].variants.len() as u64;
                (size > 0).then(|| Value::Variant(*color, pick(size) as u16))
            }
            Domain::Tuple(parts) => {
                let parts = parts.iter().map(|part| self.sample(part, pick, fresh));
                let parts: Option<Vec<_>> = parts.collect::<Result<_, _>>()?;
                parts.map(|parts| Value::Tuple(Arc::new(parts)))
            }
        })
    }

    fn build_initial(&self) -> Result<Marking, Fault> {
        let constants = |exprs: &[Expr]| -> Result<Vec<Value>, Fault> {
            exprs.iter().map(|expr| self.constant(expr)).collect()
        };
        let mut marking = Marking::default();
        for place in &self.net.places {
            marking.places.push(match &place.kind {
                PlaceKind::Count(count) => Tokens::Count(self.constant(count)?.amount()?),
                PlaceKind::Fifo(_, tokens) => Tokens::Colored(constants(tokens)?),
                PlaceKind::Bag(_, tokens) => {
                    let mut tokens = constants(tokens)?;
                    tokens.sort_short();
                    Tokens::Colored(tokens)
                }
            });
        }
        for (kind, handle) in self.net.handles.iter_enumerated() {
            for fields in &handle.initial {
                let var = VarId::new(marking.handles.len());
                let fields = constants(fields)?.into();
                marking.add_handle(LiveHandle { var, kind, fields });
            }
        }
        Ok(marking)
    }
}
