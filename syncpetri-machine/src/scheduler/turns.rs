//! Decides who has the turn, and asks the chooser wherever there is a choice.

use super::{Change, Scheduler, State};
use crate::choice::{CallSite, Offer, OptionList, Question, Rare, SwitchPoint};
use crate::step::{Footprint, Role};
use crate::thread::ThreadId;

/// While a livelock is looked for, a slice has a random length of about half this.
const JITTER: u32 = 8;
/// A thread that has yielded waits until the others have too, or for this many turns. Without a
/// limit, two threads that keep waking each other would starve it.
const YIELDED_TURNS: u64 = 64;
/// An execution has at most so many spurious events. Otherwise each loop that retries would have
/// schedules without end.
const MAX_SPURIOUS: u32 = 2;

impl Scheduler {
    pub(crate) fn explicit_switch(&mut self) {
        if std::mem::replace(&mut self.slice.worked, true) {
            self.touch(Footprint::AWAIT, Role::Access);
            self.choose_next(SwitchPoint::Explicit);
        }
    }

    pub(crate) fn has_stepped(&self) -> bool {
        self.has_stepped
    }

    /// Whether the chooser may be asked to preempt the current thread.
    #[inline]
    pub(crate) fn may_preempt(&self) -> bool {
        self.runnable > 1 && self.is_exploring()
    }

    /// The current thread is about to reach a switch point, within a call from this site of own code.
    pub(crate) fn note_call_site(&mut self, site: Option<CallSite>) {
        let latest = &mut self.trace.positions[self.current.0].call_site;
        if std::mem::replace(latest, site) != site {
            self.trace.own_calls.extend(site);
        }
    }

    /// The current thread is about to do something that another may see. Gives why it may lose its turn.
    #[inline]
    pub(crate) fn before(&mut self, footprint: Footprint, point: SwitchPoint) -> SwitchPoint {
        if self.is_exploring() {
            self.trace.begin_operation(self.current, Some(footprint));
        }
        if self.yield_if_due() {
            return SwitchPoint::Spinning;
        }
        self.offer_preemption(point);
        point
    }

    /// The current thread has done it.
    #[inline]
    pub(crate) fn after(&mut self, address: usize, change: Change) {
        self.count_operation(change);
        self.slice.visit(address);
    }

    #[inline]
    pub(crate) fn count_operation(&mut self, change: Change) {
        self.operations += 1;
        self.slice.count(change);
    }

    /// The current thread makes a plain write outside its stack, so it is doing work.
    #[inline]
    pub(crate) fn note_write(&mut self) {
        self.slice.has_written = true;
    }

    /// How many operations in a row have changed nothing, on words that this turn has been at before.
    #[inline]
    pub(crate) fn idle_operations(&self) -> u32 {
        self.slice.idle
    }

    /// Counts one more read of a word that the thread spins on, unless it might lose its turn there.
    #[inline]
    pub(crate) fn spin_again(&mut self) -> bool {
        let goes_on = !self.may_preempt() && !self.slice.is_over() && self.jitter.is_none();
        if goes_on {
            self.count_operation(Change::NONE);
        }
        goes_on
    }

    /// The current turn has only repeated what its thread did before.
    pub(crate) fn note_stutter(&mut self) {
        if let Some(turn) = self
            .trace
            .turns
            .last_mut()
            .filter(|_| self.chooser.is_some())
        {
            turn.is_stutter = true;
        }
    }

    /// Tells whether the thread's slice was over, and it has not kept its turn.
    #[inline]
    pub(crate) fn yield_if_due(&mut self) -> bool {
        let is_due = match &mut self.jitter {
            Some(dice) => self.slice.worked && dice.u32(..JITTER / 2) == 0,
            None => self.slice.is_over(),
        };
        is_due && self.pass_on(self.slice.is_idle())
    }

    pub(crate) fn yield_now(&mut self) {
        self.operations += 1;
        self.slice.count_yield();
        if !self.slice.is_kept || self.slice.is_over() || self.runnable == 1 {
            self.pass_on(true);
        }
    }

    /// Takes turns, so that a spinning thread cannot starve the one that it waits for. False if the
    /// chooser has it keep its turn.
    #[inline(never)]
    pub(crate) fn pass_on(&mut self, is_idle: bool) -> bool {
        if self.runnable > 1 && self.choose_rare(Rare::KeptTurn, 2) == 1 {
            self.slice.restart();
            self.slice.is_kept = true;
            self.slice.worked = true;
            return false;
        }
        if let Some(chooser) = &mut self.chooser {
            chooser.yielded(self.current);
        }
        self.check_files(false);
        self.spend_slice();
        self.spend_settle_budget(is_idle);
        self.offer_hold_ups();
        self.turns += 1;
        self.yielded.push((self.current, self.turns));
        self.choose_next(SwitchPoint::Spinning);
        self.slice.restart();
        true
    }

    /// The chooser may give the turn to another thread.
    #[inline]
    pub(crate) fn offer_preemption(&mut self, point: SwitchPoint) {
        if !self.may_preempt() {
            return;
        }
        self.trace.could_preempt = true;
        if self.trace.is_reducible && !self.has_stepped {
            return;
        }
        let offer = match self.offer {
            Some(offer) => offer,
            None => self.offer_all(),
        };
        let number = self.trace.choices.len();
        let chosen = ThreadId(self.ask(Some(point), Question::Preempt, offer).into());
        if chosen == self.current {
            self.trace.pass();
        } else {
            self.give_turn(chosen, Some(number));
        }
    }

    #[inline(never)]
    fn offer_all(&mut self) -> Offer {
        let options: OptionList = self.in_turn().map(|thread| thread.0 as u16).collect();
        let offer = self.trace.offer(&options, self.has_two_tasks(&options));
        *self.offer.insert(offer)
    }

    fn has_two_tasks(&self, options: &[u16]) -> bool {
        let mut tasks = options
            .iter()
            .filter(|thread| usize::from(**thread) < self.tasks);
        tasks.nth(1).is_some()
    }

    /// Chooses who goes on, where a switch costs nothing. At least one thread must be able to.
    pub(super) fn choose_next(&mut self, point: SwitchPoint) {
        if self.is_exploring() {
            let pending = self.trace.positions[self.current.0].pending;
            let pending = pending.filter(|_| point == SwitchPoint::Spinning);
            self.trace.begin_operation(self.current, pending);
        }
        if self.runnable == 1 {
            let only = self.in_turn().next().expect("it has been counted");
            return self.give_turn(only, None);
        }
        let (question, options) = self.rank_threads();
        if options.len() == 1 || !self.is_exploring() || self.jitter.is_some() {
            return self.give_turn(ThreadId(options[0].into()), None);
        }
        let number = self.trace.choices.len();
        let offer = self.trace.offer(&options, self.has_two_tasks(&options));
        let chosen = self.ask(Some(point), question, offer);
        self.give_turn(ThreadId(chosen.into()), Some(number));
    }

    /// The threads that may run next. Those whose timeout is due come first, and those that have yielded last.
    fn rank_threads(&mut self) -> (Question, OptionList) {
        let overdue = |(_, since): &(ThreadId, u64)| since + YIELDED_TURNS < self.turns;
        let overdue = self
            .yielded
            .iter()
            .take_while(|entry| overdue(entry))
            .count();
        self.yielded.drain(..overdue);
        let number = |thread: ThreadId| thread.0 as u16;
        let mut options: OptionList = self.due_threads().map(number).collect();
        let due = options.len();
        // The orders of tasks are what a race is about. Those of a pool's threads would swamp them.
        let is_preferred = |thread: ThreadId| !self.prefers_tasks || self.is_task(thread);
        let mut free = due;
        for thread in self.in_turn() {
            let has_yielded = self.yielded.iter().any(|(other, _)| *other == thread);
            if has_yielded || options[..due].contains(&number(thread)) {
                continue;
            }
            if is_preferred(thread) {
                options.insert(free, number(thread));
                free += 1;
            } else {
                options.push(number(thread));
            }
        }
        let yielded = self.yielded.iter().map(|(thread, _)| *thread);
        let can_run = |thread: &ThreadId| self.slots[thread.0].state == State::Runnable;
        options.extend(
            yielded
                .filter(|thread| *thread != self.current && can_run(thread))
                .map(number),
        );
        let (due, free) = (due as u16, free as u16);
        (Question::Next { due, free }, options)
    }

    fn give_turn(&mut self, thread: ThreadId, decision: Option<usize>) {
        if self.is_exploring() {
            self.trace.begin_turn(thread, decision);
            if self.trace.is_full() {
                self.stop_exploring();
            }
        }
        self.has_stepped = false;
        self.yielded.retain(|(other, _)| *other != thread);
        if std::mem::replace(&mut self.current, thread) != thread {
            self.offer = None;
            self.slice.restart();
            self.turns += 1;
        }
        self.time_out_if_waiting();
    }

    /// Chooses among so many options, of which the first is that nothing rare happens.
    pub(crate) fn choose_rare(&mut self, rare: Rare, count: usize) -> usize {
        let is_spurious = matches!(rare, Rare::SpuriousWake | Rare::SpuriousFailure);
        if count < 2 || !self.offers(rare) || is_spurious && self.spurious == MAX_SPURIOUS {
            return 0;
        }
        let options: OptionList = (0..count as u16).collect();
        let offer = self.trace.offer(&options, false);
        let chosen = self.ask(None, Question::Rare(rare), offer);
        self.spurious += u32::from(is_spurious && chosen != 0);
        chosen.into()
    }

    /// How many decisions there have been.
    #[inline]
    pub(crate) fn decisions(&self) -> usize {
        self.trace.choices.len()
    }

    /// Notes that rare events, from the decision with this number on, would lead to nothing new.
    pub(crate) fn mark_futile(&mut self, first: usize) {
        for choice in &mut self.trace.choices[first..] {
            choice.is_futile =
                matches!(choice.question, Question::Rare(rare) if rare != Rare::HoldUp);
        }
    }

    #[inline(always)]
    fn ask(&mut self, point: Option<SwitchPoint>, question: Question, offer: Offer) -> u16 {
        let Some(chooser) = &mut self.chooser else {
            return offer.default;
        };
        let chosen = self
            .trace
            .ask(&mut **chooser, (self.current, point), question, offer);
        if self.trace.is_full() {
            self.stop_exploring();
        }
        chosen
    }
}
