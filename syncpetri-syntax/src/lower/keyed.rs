//! Sets and maps. Each is a bag in which a new token replaces the one with its key.

use syncpetri_model::PlaceId;
use syncpetri_model::net::{BinaryOp, Expr, Fold, Key, PlaceKind, Source, Type};

use super::Lowerer;
use super::expr::Typed;
use super::types::Ty;
use crate::parse::expr::Expr as Written;

impl Lowerer<'_> {
    pub(super) fn is_map(&self, place: PlaceId) -> bool {
        self.entry_types(place).is_some()
    }

    /// The types of a map's keys and values.
    fn entry_types(&self, place: PlaceId) -> Option<(Ty, Ty)> {
        match (&self.net.places[place].kind, self.keyed.get(&place)?) {
            (PlaceKind::Bag(Type::Tuple(parts), _), Key::FirstPart) => {
                Some((Ty::Value(parts[0].clone()), Ty::Value(parts[1].clone())))
            }
            _ => None,
        }
    }

    /// `map[key]`
    pub(super) fn entry(&mut self, map: PlaceId, key: &Written) -> Typed {
        let (key_type, value_type) = self.entry_types(map).expect("it is a map");
        let key = self.expect(key, &key_type)?;
        Ok((Expr::Entry(map, Box::new(key)), value_type))
    }

    /// `place.has(key)`
    pub(super) fn has(&mut self, written: &Written, key: &Written) -> Typed {
        let [source @ Source::Place(place)] = self.sources(written)?[..] else {
            let message = "only a place has keys; for handles and calls, use `.any(|x| …)`";
            return self.fail(written.span, message);
        };
        let local = self.scope.new_local();
        let (held, ty) = match self.entry_types(place) {
            Some((ty, _)) => (Expr::Field(Box::new(Expr::Local(local)), 0), ty),
            None => (Expr::Local(local), self.token_type(source, written)?),
        };
        let key = self.expect(key, &ty)?;
        let is_it = Expr::Binary(BinaryOp::Eq, Box::new(held), Box::new(key));
        Ok((
            Expr::Fold(Fold::Any, source, local, Box::new(is_it)),
            Ty::BOOL,
        ))
    }
}
