//! The race: tasks that may borrow from the scenario's body.

#![allow(unsafe_code)]

use std::sync::Arc;

use syncpetri_model::scenario::Task;

use super::Run;
use crate::record::Thread;
use crate::record::injection::Injection;
use crate::record::log::Mark;

/// The body of one task.
pub(crate) type Job<'a> = Box<dyn FnOnce(&Run) + Send + 'a>;

macro_rules! par {
    ($(#[$doc:meta])* $name:ident: $($task:ident $result:ident $output:ident),*) => {
        $(#[$doc])*
        pub fn $name<$($output: Send),*>(
            &self,
            $($task: impl FnOnce(&Run) -> Option<$output> + Send),*
        ) -> Option<($($output),*)> {
            $(let mut $result = None;)*
            self.fork(vec![$(Box::new(|run| $result = $task(run))),*])?;
            Some(($($result?),*))
        }
    };
}

impl Run {
    par! {
        /// Runs two tasks concurrently. Each records through the `Run` that it is given, and
        /// returns the handles and futures that it made and did not consume.
        par2: first a A, second b B
    }
    par! {
        /// As [`par2`](Self::par2), with three tasks.
        par3: first a A, second b B, third c C
    }
    par! {
        /// As [`par2`](Self::par2), with four tasks.
        par4: first a A, second b B, third c C, fourth d D
    }

    /// Runs the jobs as tasks 1, 2, … and returns when all have ended.
    pub(crate) fn fork(&self, jobs: Vec<Job<'_>>) -> Option<()> {
        assert!(
            self.task == Task::MAIN,
            "a task cannot start a race of its own"
        );
        self.session.fork(jobs.len())?;
        let mut own = None;
        for (task, job) in (1..).map(Task).zip(jobs) {
            let session = Arc::clone(&self.session);
            let runtime = self.runtime.clone();
            let body: Box<dyn FnOnce() + Send + '_> = Box::new(move || {
                let mut run = Run::new(session, task);
                run.runtime = runtime;
                run.run_task(|| job(&run));
                // The main task must be the one that ends the runtime.
                run.runtime = None;
                run.session.end_task(task);
            });
            if Thread::of(task) == Thread::MAIN {
                own = Some(body);
                continue;
            }
            // SAFETY: only the lifetime changes. `job` has been consumed by the time that its task
            // ends, and `join` below waits for that. Nothing in between unwinds: `run_task` catches
            // what a job throws, and a scheduler's methods never unwind. If the engine halts
            // instead, no task is resumed again.
            let body = unsafe {
                std::mem::transmute::<Box<dyn FnOnce() + Send + '_>, Box<dyn FnOnce() + Send>>(body)
            };
            let plan = &self.session.plan;
            match (plan.checks.injection, plan.scenario.events_of(task).next()) {
                (Injection::ReentrantCall { nested, .. }, Some(first)) if nested == task => {
                    self.session.defer_nested_task(Mark::of(first), body);
                }
                _ => self.session.scheduler.spawn(Thread::of(task), body),
            }
        }
        if let Some(body) = own {
            body();
        }
        self.session.join()
    }
}
