//! Lists the markers in a scenario's body: the calls such as `t.call(1, …)` that record an event.
//!
//! Between markers the code may only pass handles along. Anything else is an error, since it could
//! call the library without being recorded.

use syn::{Block, Expr, ExprMethodCall, Stmt};
use syncpetri_model::net::Net;
use syncpetri_model::scenario::Task;
use syncpetri_syntax::naming;

use super::names::{FlatTokens, Variables, function_name};

/// The methods of `Option` that are allowed between markers, to pass an optional handle along.
const OPTION_METHODS: &[&str] = &["and_then", "as_mut", "as_ref", "flatten", "map", "unzip"];

/// One call of a method of `Run`.
pub struct Marker<'a> {
    pub call: &'a ExprMethodCall,
    pub task: Task,
    /// The variables that the conditions around it read; none if it is unconditional.
    pub guards: Vec<String>,
    /// Whether `?` follows it.
    pub has_question_mark: bool,
}

/// The markers of a body, in the order written.
pub struct Markers<'a> {
    pub list: Vec<Marker<'a>>,
    /// The variables that are passed to std's `drop` rather than to `t.drop`, each with the number
    /// of markers before that call.
    pub dropped: Vec<(String, usize)>,
    pub errors: Vec<String>,
    net: &'a Net,
    task: Task,
    guards: Vec<String>,
}

impl<'a> Markers<'a> {
    pub fn of(net: &'a Net, body: &'a Block) -> Self {
        let mut markers = Self {
            list: Vec::new(),
            dropped: Vec::new(),
            errors: Vec::new(),
            net,
            task: Task::MAIN,
            guards: Vec::new(),
        };
        markers.block(body);
        markers
    }

    fn block(&mut self, block: &'a Block) {
        for statement in &block.stmts {
            match statement {
                Stmt::Local(local) => {
                    let Some(init) = &local.init else { continue };
                    self.expr(&init.expr);
                    if let Some((_, otherwise)) = &init.diverge {
                        self.guarded(&init.expr, |markers| markers.expr(otherwise));
                    }
                }
                Stmt::Expr(expr, _) => self.expr(expr),
                Stmt::Macro(statement) => self.refuse(statement),
                Stmt::Item(_) => {}
            }
        }
    }

    fn expr(&mut self, expr: &'a Expr) {
        match expr {
            Expr::Try(tried) => match &*tried.expr {
                Expr::MethodCall(call) if is_marker(call) => self.marker(call, true),
                inner => self.expr(inner),
            },
            Expr::MethodCall(call) if is_marker(call) => self.marker(call, false),
            Expr::MethodCall(call) if self.only_passes_handles(&call.method.to_string()) => {
                self.expr(&call.receiver);
                self.guarded(&call.receiver, |markers| {
                    call.args.iter().for_each(|argument| markers.expr(argument))
                });
            }
            Expr::Call(call) => match (function_name(&call.func).as_deref(), call.args.first()) {
                (Some("Some"), Some(value)) => self.expr(value),
                (Some("drop"), Some(Expr::Path(name))) => self
                    .dropped
                    .push((FlatTokens::of(name).0.concat(), self.list.len())),
                _ => self.refuse(expr),
            },
            Expr::If(branch) if matches!(*branch.cond, Expr::Let(_)) => {
                self.expr(&branch.cond);
                self.guarded(&branch.cond, |markers| {
                    markers.block(&branch.then_branch);
                    branch
                        .else_branch
                        .iter()
                        .for_each(|(_, other)| markers.expr(other));
                });
            }
            Expr::Match(matched)
                if !matched
                    .arms
                    .iter()
                    .any(|arm| FlatTokens::of(&arm.pat).contains(&["if"])) =>
            {
                self.expr(&matched.expr);
                self.guarded(&matched.expr, |markers| {
                    matched.arms.iter().for_each(|arm| markers.expr(&arm.body))
                });
            }
            Expr::Closure(closure) if !self.guards.is_empty() => self.expr(&closure.body),
            Expr::Return(exit)
                if !self.guards.is_empty() && FlatTokens::of(&exit.expr).0 == ["None"] => {}
            Expr::Block(inner) => self.block(&inner.block),
            Expr::Let(inner) => self.expr(&inner.expr),
            Expr::Paren(inner) => self.expr(&inner.expr),
            Expr::Reference(inner) => self.expr(&inner.expr),
            Expr::Tuple(tuple) => tuple.elems.iter().for_each(|part| self.expr(part)),
            Expr::Path(_) => {}
            _ => self.refuse(expr),
        }
    }

    fn marker(&mut self, call: &'a ExprMethodCall, has_question_mark: bool) {
        self.list.push(Marker {
            call,
            task: self.task,
            guards: self.guards.clone(),
            has_question_mark,
        });
        if !call.method.to_string().starts_with("par") {
            return;
        }
        let outer = self.task;
        for (task, argument) in (1..=u8::MAX).map(Task).zip(&call.args) {
            self.task = task;
            match argument {
                Expr::Closure(closure)
                    if closure
                        .inputs
                        .iter()
                        .flat_map(Variables::declared_by)
                        .eq(["t"]) =>
                {
                    self.expr(&closure.body)
                }
                _ => self
                    .errors
                    .push("each task must be a closure `|t| { … }`".into()),
            }
        }
        self.task = outer;
    }

    /// Runs `walk` on code that executes only if `condition` allows it.
    fn guarded(&mut self, condition: &Expr, walk: impl FnOnce(&mut Self)) {
        let outer = self.guards.len();
        self.guards.extend(Variables::of(condition).read);
        walk(self);
        self.guards.truncate(outer);
    }

    /// True for the allowed methods of `Option`, and for accessors such as `.reserved()`, which
    /// take a handle out of an outcome.
    fn only_passes_handles(&self, method: &str) -> bool {
        let classes = self.net.ops.iter().flat_map(|op| &op.classes);
        let mut with_handles = classes.filter(|class| class.handles().next().is_some());
        OPTION_METHODS.contains(&method)
            || with_handles.any(|class| naming::accessor(class) == method)
    }

    fn refuse(&mut self, code: &impl quote::ToTokens) {
        let code: String = code
            .to_token_stream()
            .to_string()
            .chars()
            .take(80)
            .collect();
        self.errors.push(format!(
            "`{code}` is outside any event's closure, where code may only pass handles along"
        ));
    }
}

fn is_marker(call: &ExprMethodCall) -> bool {
    matches!(&*call.receiver, Expr::Path(path) if path.path.is_ident("t"))
}
