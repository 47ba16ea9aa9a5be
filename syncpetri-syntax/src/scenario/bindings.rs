//! What stands after `let` and after `=>`: classes, their values, and names for their handles.

use proc_macro2::{Ident, Span};
use syncpetri_model::net::{Op, Payload};
use syncpetri_model::scenario::{Binding, Event, Expected, VarKind};
use syncpetri_model::{ClassId, HandleId, OpId, Value, VarId};

use super::lines::EventLine;
use super::resolve::Resolver;
use super::values::Role;
use crate::errors::{Checked, all, unknown, wrong_count};
use crate::parse::expr::{Expr, ExprKind};

impl Resolver<'_> {
    /// Gives `event`, which may end a call of `op`, its bindings and expectations.
    pub fn outcomes(&mut self, op: OpId, line: &EventLine, event: &mut Event) -> Checked<()> {
        let op = &self.net.ops[op];
        match &line.names[..] {
            [
                Expr {
                    kind: ExprKind::Name(name),
                    ..
                },
            ] => self.bind_every_class(op, name, event)?,
            patterns => drop(all(patterns
                .iter()
                .map(|it| self.let_pattern(op, it, event)))?),
        }
        event.expected = all(line.expected.iter().map(|it| self.expected(op, it, event)))?;
        Ok(())
    }

    fn bind_every_class(&mut self, op: &Op, name: &Ident, event: &mut Event) -> Checked<()> {
        let classes = op.classes.iter_enumerated();
        let handles = classes.flat_map(|(id, class)| class.handles().map(move |kind| (id, kind)));
        let handles: Vec<_> = handles.collect();
        let Some(&(first, _)) = handles.first() else {
            let message = format!(
                "`{}` returns no handle, so there is nothing to name",
                op.name
            );
            return self.fail(name.span(), message);
        };
        if handles
            .windows(2)
            .any(|two| two[0].0 == two[1].0 || two[0].1 != two[1].1)
        {
            let message = format!(
                "`{}` returns several handles; name them by class, as in `let {}(…) = …`",
                op.name, op.classes[first].name
            );
            return self.fail(name.span(), message);
        }
        let mut handles = handles.into_iter();
        handles.try_for_each(|(class, kind)| self.bind(class, &[(name, kind)], event))
    }

    fn let_pattern(&mut self, op: &Op, pattern: &Expr, event: &mut Event) -> Checked<()> {
        let Some((name, results)) = pattern.as_constructor() else {
            return self.fail(pattern.span, "expected a name, or a class such as `Got(p)`");
        };
        let class = self.class(op, name, results)?;
        let values = self.results(op, class, results, pattern.span, event)?;
        if values.iter().any(Option::is_some) {
            return self.fail(
                pattern.span,
                "`let` names only handles; expect values after `=>`",
            );
        }
        Ok(())
    }

    fn expected(&mut self, op: &Op, written: &Expr, event: &mut Event) -> Checked<Expected> {
        let is_class = |(name, _): &(&Ident, _)| name.to_string().starts_with(char::is_uppercase);
        let (class, results) = match written.as_constructor().filter(is_class) {
            Some((name, None)) if name == "Pending" && op.has_future() => {
                return Ok(Expected::Pending);
            }
            Some((name, results)) => (self.class(op, name, results)?, results),
            None => match op.returned_classes().collect::<Vec<_>>()[..] {
                [(id, class)] if class.payload.len() == 1 => {
                    (id, Some(std::slice::from_ref(written)))
                }
                _ => {
                    let names: Vec<_> = op.classes.iter().map(|it| it.name.as_str()).collect();
                    let message =
                        format!("expected a class of `{}`: {}", op.name, names.join(", "));
                    return self.fail(written.span, message);
                }
            },
        };
        let values = self.results(op, class, results, written.span, event)?;
        Ok(Expected::Class(class, values))
    }

    fn class(&mut self, op: &Op, name: &Ident, results: Option<&[Expr]>) -> Checked<ClassId> {
        let Some(id) = op.classes.position(|class| *name == class.name) else {
            let known = op.classes.iter().map(|class| &class.name);
            return Err(self
                .errors
                .add(unknown(&format!("`{}` case", op.name), name, known)));
        };
        let expected = op.classes[id].payload.len();
        match results.map(<[Expr]>::len) {
            Some(given) if given != expected => Err(self
                .errors
                .add(wrong_count(name, "result", expected, given))),
            _ => Ok(id),
        }
    }

    /// Binds the handles among `results`, and gives the values. No results mean all `_`.
    fn results(
        &mut self,
        op: &Op,
        class: ClassId,
        results: Option<&[Expr]>,
        span: Span,
        event: &mut Event,
    ) -> Checked<Vec<Option<Value>>> {
        let mut values = Vec::new();
        let mut names = Vec::new();
        for (position, payload) in op.classes[class].payload.iter().enumerate() {
            let written = results.map(|results| &results[position]);
            match (
                payload,
                written.filter(|it| !matches!(it.kind, ExprKind::Wild)),
            ) {
                (Payload::Value(ty), written) => {
                    values.push(
                        written
                            .map(|it| self.value(it, ty, Role::Result))
                            .transpose()?,
                    );
                }
                (Payload::Handle(_), None) => {}
                (Payload::Handle(kind), Some(written)) => match &written.kind {
                    ExprKind::Name(name) => names.push((name, *kind)),
                    _ => return self.fail(written.span, "expected a name for this handle, or `_`"),
                },
            }
        }
        if !names.is_empty() {
            if names.len() != op.classes[class].handles().count() {
                return self.fail(span, "name each handle of this class");
            }
            self.bind(class, &names, event)?;
        }
        Ok(values)
    }

    fn bind(
        &mut self,
        class: ClassId,
        names: &[(&Ident, HandleId)],
        event: &mut Event,
    ) -> Checked<()> {
        let mut vars = Vec::new();
        for (name, kind) in names {
            let var = self.output(name, VarKind::Handle(*kind), event)?;
            if vars.contains(&var) {
                return self.fail(
                    name.span(),
                    format!("`{name}` names two handles of one class"),
                );
            }
            vars.push(var);
        }
        match event.bound_by(class) {
            [] => event.bindings.push(Binding { class, vars }),
            earlier if earlier == vars => {}
            _ => return self.fail(names[0].0.span(), "this handle already has another name"),
        }
        Ok(())
    }

    /// A new variable, or the one that another class of this event fills.
    fn output(&mut self, name: &Ident, kind: VarKind, event: &Event) -> Checked<VarId> {
        let vars = &self.scenario.vars;
        match event.outputs().find(|var| *name == vars[*var].name) {
            None => self.declare(name, kind),
            Some(var) if vars[var].kind == kind => Ok(var),
            Some(_) => self.fail(name.span(), format!("`{name}` names handles of two kinds")),
        }
    }
}
