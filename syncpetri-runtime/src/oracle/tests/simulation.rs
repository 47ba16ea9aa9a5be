//! Runs a random scenario on the plain channel, in a random schedule, and logs it as the runtime would.

use fastrand::Rng;
use syncpetri_model::firing::Phase;
use syncpetri_model::scenario::{Scenario, Task, Waker};
use syncpetri_model::{Model, Value};
use syncpetri_syntax::ScenarioSyntax;

use super::channel::{Act, Answer, Channel, Stage};
use crate::record::log::{Exit, Mark, Record, Stop, Via};
use crate::record::observe::Observed;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Honesty {
    Correct,
    /// Now and then it gives a random answer, or loses a wake-up.
    Corrupt,
}

#[derive(Debug)]
pub(super) struct History {
    pub(super) scenario: Scenario,
    pub(super) capacity: usize,
    pub(super) log: Vec<Record>,
    pub(super) stays: Vec<Stay>,
}

/// One stay in the library, between two positions of the log.
#[derive(Debug)]
pub(super) struct Stay {
    pub(super) task: Task,
    pub(super) act: Act,
    pub(super) answer: Answer,
    pub(super) entered: usize,
    pub(super) left: usize,
}

struct Lane {
    task: Task,
    /// The events to come with their numbers, last first.
    events: Vec<(usize, Act)>,
    running: Option<(Act, Stage, usize)>,
}

struct Simulation {
    history: History,
    channel: Channel,
    honesty: Honesty,
    rng: Rng,
}

pub(super) fn run(model: &Model, honesty: Honesty, mut rng: Rng) -> History {
    let (text, mut lanes) = draw(&mut rng);
    let syntax: ScenarioSyntax = syn::parse_str(&text).unwrap();
    let capacity = model.args()[0] as usize;
    let history = History {
        scenario: syntax.resolve(model.net()).unwrap().scenario,
        capacity,
        log: vec![Record::Constructing, Record::Constructed],
        stays: Vec::new(),
    };
    let mut simulation = Simulation {
        history,
        channel: Channel::new(capacity),
        honesty,
        rng,
    };
    let prefix = lanes.remove(0);
    let suffix = lanes.pop().unwrap();
    simulation.run(vec![prefix]);
    simulation.history.log.push(Record::Fork(lanes.len()));
    simulation.run(lanes);
    simulation.history.log.push(Record::Join);
    simulation.run(vec![suffix]);
    simulation.history.log.push(Record::Stop(Stop::Finished(0)));
    simulation.history
}

/// A scenario's text, and its prefix, tasks and suffix. Each of the first two tasks has a future.
fn draw(rng: &mut Rng) -> (String, Vec<Lane>) {
    let tasks = rng.u8(2..=3);
    let mut text = String::new();
    let mut lanes = Vec::new();
    let mut number = 0;
    let mut cancelled = [false; 3];
    for part in 0..=tasks + 1 {
        let task = Task(part % (tasks + 1));
        let mut acts: Vec<_> = (part == 0)
            .then_some([Act::Create(1), Act::Create(2)])
            .into_iter()
            .flatten()
            .collect();
        for _ in 0..rng.usize(1..=if task == Task::MAIN { 3 } else { 2 }) {
            let future = if task == Task::MAIN {
                rng.usize(1..=2)
            } else {
                task.index()
            };
            let has_future = cancelled.get(future) == Some(&false);
            acts.push(match rng.u8(..12) {
                0..4 if has_future => Act::Poll(future),
                4 if has_future => {
                    cancelled[future] = true;
                    Act::Cancel(future)
                }
                5 => rng.choice([Act::Close, Act::Len, Act::Len]).unwrap(),
                6 | 7 => Act::TryRecv,
                _ => Act::TrySend((number + acts.len() + 1) as u32),
            });
        }
        let body: String = acts.iter().map(|act| line(*act)).collect();
        text += &match part {
            0 => format!("{body} par {{"),
            _ if task == Task::MAIN => format!("}} {body}"),
            _ => format!("{{ {body} }}"),
        };
        let mut events: Vec<_> = (number + 1..).zip(acts).collect();
        number += events.len();
        events.reverse();
        lanes.push(Lane {
            task,
            events,
            running: None,
        });
    }
    (format!("scenario drawn {{ {text} }}"), lanes)
}

fn line(act: Act) -> String {
    match act {
        Act::TrySend(message) => format!("try_send(c, m{message});"),
        Act::TryRecv => "try_recv(c);".to_owned(),
        Act::Close => "close(c);".to_owned(),
        Act::Len => "len(c);".to_owned(),
        Act::Create(future) => format!("let f{future} = recv(c);"),
        Act::Poll(future) => format!("poll f{future}?;"),
        Act::Cancel(future) => format!("drop f{future}?;"),
    }
}

impl Simulation {
    fn run(&mut self, mut lanes: Vec<Lane>) {
        while !lanes.is_empty() {
            let position = self.rng.usize(..lanes.len());
            let lane = &mut lanes[position];
            match lane.running.take() {
                Some((act, Stage::Over(answer), entered)) => {
                    self.leave(lane.task, act, answer, entered)
                }
                Some((act, stage, entered)) => {
                    lane.running = Some((act, self.step(act, stage), entered))
                }
                None if lane.events.is_empty() => {
                    let task = lanes.remove(position).task;
                    self.history
                        .log
                        .extend((task != Task::MAIN).then_some(Record::TaskEnd(task)));
                }
                None => self.enter(lane),
            }
        }
    }

    fn enter(&mut self, lane: &mut Lane) {
        let (number, act) = lane.events.pop().unwrap();
        let (via, phase) = match act {
            Act::Poll(future) | Act::Cancel(future) if self.history.has_ended(future) => return,
            Act::Poll(future) => (Via::Poll(Mark(future), Waker::Same), Phase::Poll),
            Act::Cancel(future) => (Via::Cancel(Mark(future)), Phase::Cancel),
            Act::Create(_) => (Via::Create, Phase::Create),
            _ => (Via::Call, Phase::Invoke),
        };
        let log = &mut self.history.log;
        log.push(Record::Begin(lane.task, Mark(number), via));
        lane.running = Some((act, Stage::Starting, log.len()));
        log.push(Record::Enter(lane.task, phase));
    }

    fn step(&mut self, act: Act, stage: Stage) -> Stage {
        if matches!(stage, Stage::Filling(_)) && !self.slips(3) {
            let woken = self
                .channel
                .waiting
                .iter()
                .map(|future| Record::Woken(Mark(*future)));
            self.history.log.extend(woken);
        }
        self.channel.step(act, stage)
    }

    fn leave(&mut self, task: Task, act: Act, mut answer: Answer, entered: usize) {
        if self.slips(8) {
            let got = Answer::Got(self.rng.u32(3..9));
            let lies = match act {
                Act::TrySend(_) => vec![Answer::Sent, Answer::Closed, Answer::Full],
                Act::TryRecv => vec![got, Answer::Empty],
                Act::Poll(_) => vec![got, Answer::Pending],
                Act::Len => (0..4).map(Answer::Len).collect(),
                _ => vec![answer],
            };
            answer = self.rng.choice(lies).unwrap();
        }
        let History { log, stays, .. } = &mut self.history;
        stays.push(Stay {
            task,
            act,
            answer,
            entered,
            left: log.len(),
        });
        log.extend([Record::Exit(task, exit(act, answer)), Record::End(task)]);
    }

    fn slips(&mut self, once_in: u8) -> bool {
        self.honesty == Honesty::Corrupt && self.rng.u8(..once_in) == 0
    }
}

fn exit(act: Act, answer: Answer) -> Exit {
    let op = match act {
        Act::Create(_) | Act::Cancel(_) => return Exit::Done,
        Act::TrySend(_) => "try_send",
        Act::TryRecv => "try_recv",
        Act::Close => "close",
        Act::Len => "len",
        Act::Poll(_) => "recv",
    };
    let observed = match answer {
        Answer::Pending => return Exit::Pending,
        Answer::Sent => Observed::new("Sent", []),
        Answer::Closed => Observed::new("Closed", []),
        Answer::Full => Observed::new("Full", []),
        Answer::Empty => Observed::new("Empty", []),
        Answer::Done => Observed::new("Done", []),
        Answer::Got(message) => Observed::new("Got", [Value::Fresh(message)]),
        Answer::Len(length) => Observed::new("Done", [Value::Int(length as i64)]),
    };
    Exit::Returned(op, observed)
}

impl History {
    pub(super) fn overlaps(&self) -> bool {
        self.stays
            .windows(2)
            .any(|pair| pair[1].entered < pair[0].left)
    }

    /// Whether, at position `now` of the log, the future has been woken since its last poll began.
    pub(super) fn is_woken(&self, future: usize, now: usize) -> bool {
        let polls = self
            .stays
            .iter()
            .filter(|stay| stay.act == Act::Poll(future));
        let since = polls.map(|stay| stay.entered).filter(|at| *at < now).max();
        self.log[since.unwrap_or(0)..now.min(self.log.len())].contains(&Record::Woken(Mark(future)))
    }

    fn has_ended(&self, future: usize) -> bool {
        let ends = |stay: &Stay| stay.act == Act::Poll(future) && stay.answer != Answer::Pending;
        self.stays.iter().any(ends)
    }
}
