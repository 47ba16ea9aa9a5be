//! Objects that a library makes through a callback, in a small pool on the stock net.

use std::future::poll_fn;
use std::sync::Mutex;
use std::task::{Poll, Waker};

use syncpetri::{Message, Refused, Supply};

use crate::child::{self, is_chosen};

const LAPSE: &str = "POOL_LAPSE";

#[derive(Debug)]
enum Lapse {
    LosesRoomOnFailure,
    /// When a `get` is cancelled while the callback waits.
    LosesRoomOnCancel,
    ForgetsIdleObjects,
}

struct Pool {
    supply: Supply<Message>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    room: usize,
    idle: Vec<Message>,
    waiters: Vec<Waker>,
}

/// Room in the pool, and what fills it.
struct Object<'a> {
    pool: &'a Pool,
    message: Option<Message>,
    is_lost: bool,
}

impl Pool {
    async fn get(&self) -> Result<Object<'_>, Refused> {
        let mut object = poll_fn(|cx| {
            let mut state = self.state.lock().unwrap();
            if state.room == 0 {
                state.waiters.push(cx.waker().clone());
                return Poll::Pending;
            }
            state.room -= 1;
            Poll::Ready(Object {
                pool: self,
                message: state.idle.pop(),
                is_lost: false,
            })
        })
        .await;
        if object.message.is_none() {
            object.is_lost = is_chosen(LAPSE, Lapse::LosesRoomOnCancel);
            let made = self.supply.make().await;
            object.is_lost = made.is_err() && is_chosen(LAPSE, Lapse::LosesRoomOnFailure);
            object.message = Some(made?);
        }
        Ok(object)
    }
}

impl Drop for Object<'_> {
    fn drop(&mut self) {
        let mut state = self.pool.state.lock().unwrap();
        state.idle.extend(self.message.take());
        state.room += usize::from(!self.is_lost);
        state.waiters.drain(..).for_each(Waker::wake);
    }
}

impl Drop for State {
    fn drop(&mut self) {
        if is_chosen(LAPSE, Lapse::ForgetsIdleObjects) {
            self.idle.drain(..).for_each(std::mem::forget);
        }
    }
}

#[syncpetri::scenarios(model = syncpetri::nets::managed_pool<1>, budget = 800)]
mod managed {
    type Pool = super::Pool;
    type Object<'a> = super::Object<'a>;

    fn new(room: usize) -> Pool {
        let mut state = super::State::default();
        state.room = room;
        Pool {
            supply: syncpetri::Supply::new(),
            state: state.into(),
        }
    }
    fn offer(pool: &Pool, m: Msg) {
        pool.supply.offer(m);
    }
    fn refuse(pool: &Pool) {
        pool.supply.refuse();
    }
    fn get(pool: &Pool) -> impl Future<Output = Get<Object<'_>>> {
        pool.get().outcome(|it| it.map_or(Get::Failed, Get::Got))
    }
    fn peek(object: &Object<'_>) -> Msg {
        object.message.clone().unwrap()
    }
}

#[test]
fn the_scenario_makes_a_callback_fail_wait_and_succeed() {
    for (lapse, words) in [
        (Lapse::LosesRoomOnFailure, "refuse(pool)"),
        (Lapse::LosesRoomOnCancel, "has not been woken"),
        (Lapse::ForgetsIdleObjects, "never dropped"),
    ] {
        child::tests("managed::explore_1")
            .env(LAPSE, &format!("{lapse:?}"))
            .env("SYNCPETRI_ENGINE", "steps")
            .env("SYNCPETRI_FAIL_FAST", "1")
            .fails()
            .says(words)
            .blames_only_the_library();
    }
}
